#!/usr/bin/env bash
# Installs the last commit outside the checkout in each way that users do, and tries it. It takes several minutes and
# downloads PyTorch, so `make test` leaves it out.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
export BOOTH_DEVICE=cpu
python=python$(cat "$repository/.python-version")

# NAME REQUIREMENT PORT
try() (
    "$python" -m venv "$1"
    "$1/bin/pip" install --quiet --constraint "$repository/constraints.txt" "$2"
    for command in bench export train; do "$1/bin/booth" $command --help >/dev/null; done
    export BOOTH_HOME=$folder/$1-home
    "$1/bin/booth" serve --port "$3" >"$1.log" 2>&1 &
    server=$!
    trap 'kill $server' EXIT
    until curl --silent --fail --noproxy '*' --output /dev/null "127.0.0.1:$3/readyz"; do
        kill -0 $server || { cat "$1.log"; exit 1; }
        sleep 1
    done
    for page in / /rooms /static/speaker.js /sample.opus; do
        curl --silent --fail --noproxy '*' --output /dev/null "127.0.0.1:$3$page"
    done
    "$1/bin/booth" stream --sample --fast --from auto --to fr --url "127.0.0.1:$3" | grep conférence
    echo "$1 works"
)

"$python" -m pip wheel --quiet --no-deps --wheel-dir . "git+file://localhost$repository"
wheel=$(echo "$folder"/booth-*.whl)
try wheel "$wheel[cpu,export]" 18801 &
try git "booth[cpu,export] @ git+file://localhost$repository" 18802
wait $!

mkdir light-home
cp -r wheel-home/bundles light-home
HF_HUB_OFFLINE=1 HF_HOME=$folder/empty try light "$wheel[cpu]" 18803
if light/bin/python -c "import torch" 2>/dev/null; then exit 1; fi
