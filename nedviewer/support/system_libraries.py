"""The check for the Linux system libraries that Qt links to, which its wheels do not include.

Run as a script, it exits with the installation command if the offscreen platform cannot start, and with
`--packages` it lists the Debian packages. It imports only the standard library, so it runs before set-up.
"""

import ctypes
import shutil
import sys

# Soname: Debian package.
_BASE_LIBRARIES = {
    "libdbus-1.so.3": "libdbus-1-3",
    "libEGL.so.1": "libegl1",
    "libfontconfig.so.1": "libfontconfig1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_X11_LIBRARIES = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
_LIBRARIES = _BASE_LIBRARIES | _X11_LIBRARIES


def describe_missing_libraries(*, uses_x11: bool) -> str:
    """Return a message with the command that installs every missing library, or "" if Qt can start.

    `uses_x11` is whether Qt will load its xcb platform plug-in, which needs more libraries than the others.
    """
    if sys.platform != "linux" or all(map(_is_loadable, _LIBRARIES if uses_x11 else _BASE_LIBRARIES)):
        return ""
    missing = [soname for soname in _LIBRARIES if not _is_loadable(soname)]
    if shutil.which("apt-get"):
        command = "sudo apt-get install " + " ".join(_LIBRARIES[soname] for soname in missing)
    elif shutil.which("dnf"):
        command = "sudo dnf install " + " ".join(f"'{soname}()(64bit)'" for soname in missing)
    else:
        return f"Qt needs system libraries that are missing; install the packages of {', '.join(missing)}"
    return f"Qt needs system libraries that are missing; install them with: {command}"


def _is_loadable(soname: str) -> bool:
    try:
        ctypes.CDLL(soname)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    if sys.argv[1:] == ["--packages"]:
        print(*_LIBRARIES.values())
    else:
        sys.exit(describe_missing_libraries(uses_x11=False) or 0)
