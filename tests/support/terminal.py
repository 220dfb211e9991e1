"""Runs a tool on a terminal of a given size."""
import contextlib
import fcntl
import os
import pty
import struct
import termios

from support.stat import started


def on_terminal(*argv, columns=80, **env):
    """All that it wrote to both streams, with the terminal's line ends."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    data = b""
    with started(*argv, stdout=terminal, stderr=terminal, env={**os.environ, "TERM": "xterm", **env}):
        os.close(terminal)
        # Reading fails once the last writer has gone.
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 65536):
                data += chunk
    os.close(screen)
    return data.decode()
