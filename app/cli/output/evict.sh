# Carries out the steps at the end of this file through the eviction API. Each replacement has to be
# scheduled before the next eviction, and ready before the next wave. A pod whose UID has changed is skipped.
set -euf

usage="Usage: sh SCRIPT [--context NAME] [--kubeconfig FILE] [--kubectl PROGRAM] [--timeout SECONDS] [--dry-run]"
kubectl=kubectl context='' kubeconfig='' timeout=600 dry_run=''
evicted=0 skipped=0 to_cordon='' cordoned='' awaited=''

read_options() {
    while [ $# -gt 0 ]; do
        case $1 in
        -h | --help) say "$usage" && exit 0 ;;
        --dry-run) dry_run=yes ;;
        --*=*) set_option "${1%%=*}" "${1#*=}" ;;
        *) set_option "$1" "${2-}" && shift ;;
        esac
        shift
    done
}

set_option() {
    case $1=$2 in
    "$1=" | --timeout=0* | --timeout=*[!0-9]*) wrong_usage ;;
    --timeout=*) timeout=$2 ;;
    --context=*) context=$2 ;;
    --kubeconfig=*) kubeconfig=$2 ;;
    --kubectl=*) kubectl=$2 ;;
    *) wrong_usage ;;
    esac
}

wrong_usage() { say "$usage" >&2 && exit 2; }
say() { printf '%s\n' "$*"; }
kube() { "$kubectl" "$@" ${context:+"--context=$context"} ${kubeconfig:+"--kubeconfig=$kubeconfig"}; }
skip() { skipped=$((skipped + 1)) && say "  skipped $1: $2"; }
start_clock() { deadline=$(($(date +%s) + timeout)) pauses=0; }

# pause WHY: waits a moment, or stops if the time is up.
pause() {
    [ "$(date +%s)" -lt "$deadline" ] || stop "after $timeout seconds (--timeout), $1"
    pauses=$((pauses + 1))
    if [ "$pauses" -gt 5 ] || ! sleep 0.2 2>/dev/null; then sleep 1; fi
}

stop() {
    say "Stopped: $1" >&2
    say "Evicted $evicted and skipped $skipped. Once that is put right, take a new snapshot and plan again." >&2
    [ -z "$cordoned" ] || say "To undo the cordons: $kubectl uncordon$cordoned" >&2
    exit 1
}

# Sets pods to a line for each pod of the namespace: uid|name|node|phase|ready|deleted|owners
list_pods() {
    fields='{.metadata.uid}|{.metadata.name}|{.spec.nodeName}|{.status.phase}|'
    fields=$fields'{.status.conditions[?(@.type=="Ready")].status}|{.metadata.deletionTimestamp}|'
    fields=$fields'{.metadata.ownerReferences[*].uid}'
    for delay in 0 1 2; do
        sleep "$delay"
        pods=$(kube get pods --namespace "$namespace" -o "jsonpath={range .items[*]}$fields{\"\\n\"}{end}") && return
    done
    stop "$kubectl cannot list the pods of $namespace"
}

# select_pods CONDITION: prints the lines that meet a condition in awk, which may use these names.
select_pods() {
    say "$pods" | awk -F '|' -v owners="$owners" '
        { uid = $1; node = $3; sibling = $7 == owners && $6 == ""; ready = $5 == "True" || $4 == "Succeeded" }
        '"$1"
}

count_ready() { select_pods 'sibling && ready { n++ } END { print n + 0 }'; }
begin_wave() { say "Wave $1"; }

# A cordon waits until a pod of the plan is found, so a stale plan or another cluster gets none.
cordon() { to_cordon="$to_cordon $1"; }

apply_cordons() {
    for each in $to_cordon; do
        kube cordon "$each" ${dry_run:+--dry-run=server} >/dev/null || stop "$each cannot be cordoned"
        [ -n "$dry_run" ] || cordoned="$cordoned $each"
        say "  ${dry_run:+would have }cordoned $each"
    done
    to_cordon=''
}

# evict NAMESPACE NAME UID OUTCOME NODE: the last two are the forecast.
evict() {
    namespace=$1 name=$2 uid=$3 owners=''
    start_clock
    while :; do
        list_pods
        IFS='|' read -r found _ _ phase was_ready deleted owners <<POD
$(select_pods "\$2 == \"$name\"")
POD
        if [ -z "$found" ] || [ -n "$deleted" ]; then
            skip "$1/$2" "it is gone or terminating" && return
        elif [ "$found" != "$uid" ]; then
            skip "$1/$2" "its UID has changed" && return
        fi
        apply_cordons
        request_eviction && break
    done
    evicted=$((evicted + 1))
    say "  ${dry_run:+would have }evicted $1/$2"
    case $4/$phase in
    pending/*) say "    not waiting: the forecast is that its replacement fits on no node" ;;
    gone/* | */Succeeded | */Failed) ;;
    *) [ -n "$dry_run" ] || [ -z "$owners" ] || await_scheduled "$5" ;;
    esac
}

request_eviction() {
    metadata="{\"namespace\":\"$namespace\",\"name\":\"$name\"}"
    options="{\"preconditions\":{\"uid\":\"$uid\"}${dry_run:+,\"dryRun\":[\"All\"]}}"
    answer=$(say "{\"apiVersion\":\"policy/v1\",\"kind\":\"Eviction\",\"metadata\":$metadata,\"deleteOptions\":$options}" |
        kube create --raw "/api/v1/namespaces/$namespace/pods/$name/eviction" -f - 2>&1) && return
    case $answer in
    *"(TooManyRequests)"*)
        [ "${refused-}" = "$uid" ] || say "  waiting for the disruption budget of $namespace/$name"
        refused=$uid
        ;;
    *"(Conflict)"* | *"(NotFound)"*) ;; # the pod has just changed, and the next listing shows how
    *) stop "$namespace/$name cannot be evicted: $answer" ;;
    esac
    pause "$namespace/$name still cannot be evicted: $answer"
    return 1
}

# The replacement is the pod of the same owners that was not there before the eviction.
await_scheduled() {
    known=$(select_pods 'sibling { print uid }')
    ready_before=$(count_ready)
    start_clock
    while :; do
        list_pods
        IFS='|' read -r new_uid new_name new_node _ <<POD
$({ say "$known" && select_pods 'sibling && node != ""'; } | awk -F '|' 'NF == 1 { old[$1] } !($1 in old)')
POD
        [ -z "$new_uid" ] || break
        pause "no replacement for $namespace/$name is scheduled. See: $kubectl get events --namespace $namespace"
    done
    [ "${1:-$new_node}" = "$new_node" ] && difference='' || difference=" (the forecast was $1)"
    say "    replaced by $new_name on $new_node$difference"
    # What was not ready before, such as a pod that keeps crashing, need not be afterwards.
    [ "$was_ready" != True ] || awaited="$awaited$namespace|$new_name|$new_uid|$ready_before|$owners
"
}

end_wave() {
    [ -z "$awaited" ] || say "  waiting for the replacements to be ready"
    start_clock
    listed=''
    while IFS='|' read -r namespace name uid ready_before owners <&3 && [ -n "$name" ]; do
        [ "$listed" = "$namespace" ] || list_pods
        listed=$namespace
        until has_recovered; do
            pause "$namespace/$name is not ready. See: $kubectl describe pod --namespace $namespace $name"
            list_pods
        done
    done 3<<REPLACEMENTS
$awaited
REPLACEMENTS
    awaited=''
}

# If the replacement has itself been replaced, its workload has to be as ready as it was.
has_recovered() {
    case $(select_pods "sibling && uid == \"$uid\" && \$4 != \"Failed\" { print ready }") in
    1) ;;
    0) return 1 ;;
    *) [ "$(count_ready)" -ge "$ready_before" ] ;;
    esac
}

finish() {
    if [ "$evicted" -gt 0 ] || [ "$skipped" -eq 0 ]; then apply_cordons; fi
    say "${dry_run:+Dry run, so nothing has changed. }Evicted $evicted and skipped $skipped."
    [ -z "$cordoned" ] || say "Still cordoned:$cordoned"
}
