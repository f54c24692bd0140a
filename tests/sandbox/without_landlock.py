"""`without_landlock.py missing|ignored COMMAND...` runs it as on a kernel that lacks or ignores Landlock."""

import ctypes
import errno
import os
import struct
import sys

CREATE_RULESET, RESTRICT_SELF = 444, 446
LOAD, IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL_WITH, ALLOW = 0x0005_0000, 0x7FFF_0000
SET_NO_NEW_PRIVS, SET_SECCOMP, MODE_FILTER = 38, 22, 2

call, error = (CREATE_RULESET, errno.ENOSYS) if sys.argv[1] == "missing" else (RESTRICT_SELF, 0)
steps = [(LOAD, 0, 0, 0), (IF_EQUAL, 0, 1, call), (RETURN, 0, 0, FAIL_WITH | error), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
program = struct.pack("HP", len(steps), ctypes.addressof(code))
prctl = ctypes.CDLL(None).prctl
assert prctl(SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
assert prctl(SET_SECCOMP, ctypes.c_ulong(MODE_FILTER), program) == 0
os.execv(sys.argv[2], sys.argv[2:])
