# shellcheck shell=bash
# Sourced by the scripts that start PostgreSQL, which refuses to run as root.

# Makes the folder $1, with all in it, the server user's.
hand_over() {
    if ((EUID == 0)); then
        chown -hR nobody: "$1"
    fi
}

# Runs a command as the server's user, with the folder $1 as its home and working directory:
# that user may be unable to read the checkout, or root's home and TMPDIR.
unprivileged() (
    cd "$1" || exit
    export HOME=$1 TMPDIR=$1 XDG_CACHE_HOME=$1/.cache
    shift
    if ((EUID == 0)); then
        exec setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
    fi
    exec "$@"
)

# Prints the name of a new folder that the server's user can reach, short enough for a socket.
scratch_folder() {
    mktemp -d /tmp/bwd.XXXXXX
}
