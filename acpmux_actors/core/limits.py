"""Every size limit, in one place."""

MIB = 1 << 20

LINE_BYTES = 64 * MIB
AGENT_MESSAGE_BYTES = MIB
MAILBOX_ITEMS = 10_000
MAILBOX_BYTES = 256 * MIB
BLOCK_DEPTH = 64
UPDATE_DEPTH = 128
RULES_BYTES = 48 * 1024  # of the person's announcements, and of each tree's: both fit in one digest
DIGEST_BYTES = 128 * 1024
REPORT_CHARS = 32_768
EXTRACT_CHARS = 32_768
MOST_TESTS = 200  # in any list of them that is kept
ARCHIVE_BYTES = 1024 * MIB  # of an exported tree, unpacked
