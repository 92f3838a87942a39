"""The scheduled jobs, and running them from cron or from the service."""
