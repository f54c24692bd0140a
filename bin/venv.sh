# Sourced, with $root set to the checkout. `ensure_venv [EXTRA...]` makes .venv ready.
# When it already is, this runs no program at all.

ensure_venv() {
    ready=yes
    for part in runtime "$@"; do
        stamp=$root/.venv/installed-$part
        checkout=
        if [ -e "$stamp" ]; then IFS= read -r checkout <"$stamp" || true; fi
        if [ ! "$checkout" -ef "$root" ] || [ "$root/setup.cfg" -nt "$stamp" ]; then ready=; fi
    done
    if [ "$ready" ] && [ -x "$root/.venv/bin/acpmux" ] && [ -x "$root/.venv/bin/python" ]; then return; fi
    for python in python3 python3.14 python3.13 python3.12 python3.11 python; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null </dev/null; then
            "$python" -I "$root/bin/make_venv.py" "$@" >&2 </dev/null
            return
        fi
    done
    echo "acpmux needs Python 3.11 or later. Install it, and put python3 on your PATH." >&2
    exit 1
}
