"""Making notes of what a team already has: decision records, rule files, vaults and skills."""
