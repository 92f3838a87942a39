type: skill
title: deploy
status: active
source: project/skills/deploy/SKILL.md
created: 2026-06-01
reviewed: 2026-06-01
history:
  - {at: 2026-06-01T12:03:26Z, action: created, by: tester, reason: imported from project/skills/deploy/SKILL.md (1a61d8fcc8/a634c303d3), to: active}
