"""What the tests share: a server process, a bare client, and drives with the real one."""
