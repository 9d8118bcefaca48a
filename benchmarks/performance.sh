#!/usr/bin/env bash
# Measures the figures in docs/performance.md: performance.sh DATA [PART...]
set -euo pipefail
data=${1:?Name the data folder: make bench DATA=FOLDER}
shift
libri=$data/librispeech-test-other
long=$data/fleurs-en:en_long

# The talk that is left out, OiqEWDVtWk, is for tuning.
talks() {
    booth bench talks "$long" "$data/talks:acl,myf" --from en --to de
}

live() {
    booth bench live "$long" --from en --to fr
    booth bench live "$libri" --from en --to fr --peers
}

capacity() {
    booth bench capacity "$libri" "$long" --from en --to fr --first 9 --peers
}

text() {
    booth bench text "$data/ntrex/ntrex128.tsv.gz" --from en --to fr --skip 400 --every 3 --singly 30 --peers
}

files() {
    booth bench files "$libri" --from en --seconds 7 --seconds 3600 --peers
}

routes() {
    booth bench live "$data/fleurs-zh" --from zh --to en,fr --join --peers
    booth bench files "$data/fleurs-zh" --from zh --to en --peers
    booth bench files "$data/fleurs-zh" --from zh --seconds 7 --seconds 100 --peers
    booth bench live "$data/fleurs-fr" --from fr --to en,de --join
    booth bench live "$data/fleurs-de:de_long" --from de --to en
    local run
    run=$(booth train li-tuo-small --data "$data" --set pairs.source=en --set pairs.target=zh --output runs/en-zh)
    booth bench live "$data/fleurs-en:en_0" --from en --to fr,de --join
    booth bench live "$data/fleurs-en:en_0" --from en --to zh --join --translator "$run"
}

room() {
    booth bench room "$libri" --seconds 60
}

keyless() {
    booth bench keyless "$libri"
}

overload() {
    booth bench overload "$libri" "$long" --from en --to fr --seconds 50
}

interfaces() {
    booth bench interfaces "$libri" --from en --to fr
}

soak() {
    booth bench soak "$libri" --from en --to fr
    booth bench soak "$libri" --from en --to fr --tiny --hours 8 --drops 0
}

# The parts below don't depend on the clock.
faithfulness() {
    booth bench faithfulness "$data"/talk-text/*.tsv.gz --news "$data/ntrex/ntrex128.tsv.gz" --from en --to fr,de
    booth bench faithfulness --speech --from en --to fr,de
}

languages() {
    booth bench languages "$data"/fleurs-{en,fr,de,zh} "$data/speechocean-accented" "$data/fsdd"
}

glossary() {
    booth bench glossary "$libri"
}

settings() {
    for latency in low balanced quality; do
        booth bench live "$long" --from en --to fr --fast --fixed-step --latency $latency
    done
}

conditions() {
    "$@" "$data/speechocean-accented" --from en
    "$@" "$data/fleurs-fr" --from fr
    "$@" "$data/fleurs-de" --from de
    "$@" "$libri" --from en --noise 10
}

robustness() {
    conditions booth bench live --fast --fixed-step --streams 6
}

offline() {
    local float32=(--recognizer "$(booth export parakeet --precision float32)")
    float32+=(--translator "$(booth export t5-base --precision float32)")
    booth bench files "$libri" "$long" --from en --to fr "${float32[@]}"
    conditions booth bench files "${float32[@]}"
}

float16() {
    booth bench float16 "$libri" "$long" --from en --to fr
}

parts="talks live capacity text files routes room keyless overload interfaces soak"
parts+=" faithfulness languages glossary settings robustness offline float16"
for part in ${*:-$parts}; do
    $part
done
