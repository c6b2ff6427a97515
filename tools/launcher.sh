#!/bin/bash
# The tarball's bin/respool, which may be linked to from anywhere. It starts the server in ../lib/respool.
set -eu

package=$(dirname "$(readlink -f "$0")")/../lib/respool

# In a chroot with no /proc, the loader could not find the server's libraries.
export LD_ORIGIN_PATH=$package/bin
# The system's time zones come first, as they are kept up to date.
[[ -d /usr/share/zoneinfo ]] || export TZDIR=${TZDIR:-$package/zoneinfo}

exec -a "$0" "$package/bin/respool" "$@"
