# A cluster of hosts that each have their own mount of one NFS export, at the same path.

# Only version 3 can be mounted with local locks. Its lock daemon must not keep the others waiting.
rpc.mountd() { command rpc.mountd; }
rpc.nfsd() { echo 1 > /proc/sys/fs/nfs/nlm_grace_period; command rpc.nfsd 2; }
start_nfs
mkdir /run/data /run/shared /tmp/tools /tmp/scratch
mount -t hostfs -o "$data" none /run/data
export XDG_DATA_HOME=/run/data REX_TOOL_DIR=/tmp/tools REX_STORE=/run/shared/store
mkdir -p /tmp/.config/rex
echo '{"provider": "slurm", "work_dir": "/tmp/scratch"}' > /tmp/.config/rex/config.json
rex tools install /mnt/sh.rex > /dev/null 2>&1
echo b > /tmp/node

program() { { echo '#!/bin/bash'; cat; } > "/run/bin/$1"; chmod +x "/run/bin/$1"; }

# at HOST COMMAND...
program at <<'END'
exec unshare --uts --mount sh -c 'hostname "$0" && mount --bind "/run/$0" /run/shared && exec "$@"' "$@"
END
program sinfo <<< "echo 'main*|1|1|400|infinite'"
program squeue <<< "echo '1|1|RUNNING|1:00:00|None'"
program scancel < /dev/null
program sbatch <<'END'
until [[ $1 == */start.sh ]]; do shift; done
echo "$*" >> /tmp/submissions
SLURM_JOB_ID=1 setsid -f at "$(cat /tmp/node)" sh "$@" >> /tmp/agents 2>&1
echo 1
END

workflow() { echo "import tools.sh as S; import std.storage (*); $1" > /tmp/main.rex; }
