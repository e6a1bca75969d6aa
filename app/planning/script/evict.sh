# Carries out the steps at the end of this file through the eviction API. Each replacement has to be
# scheduled before the next eviction. Before the next wave it has to be ready, and the evicted pod gone.
# The exit code is 0 if all went as planned, 1 if not, and 2 for wrong usage.
set -euf

usage="Usage: sh SCRIPT [--context NAME] [--kubeconfig FILE] [--kubectl PROGRAM] [--timeout SECONDS] [--dry-run]"
kubectl=kubectl context='' kubeconfig='' timeout=600 dry_run=''
evicted=0 skipped=0 shortfalls='' owners='' awaited='' terminating='' to_cordon='' cordoned='' temporary=''
newline='
'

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
    trap 'stop interrupted' HUP INT TERM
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
fall_short() { shortfalls="$shortfalls$newline  $1"; }

# without NAME LIST...: prints the rest of the list, with a space before each.
without() {
    unwanted=$1 && shift
    for word; do [ "$word" = "$unwanted" ] || printf ' %s' "$word"; done
}

# pause WHY: waits a moment, or stops if the time is up.
pause() {
    [ "$(date +%s)" -lt "$deadline" ] || stop "after $timeout seconds (--timeout), $1"
    pauses=$((pauses + 1))
    if [ "$pauses" -gt 5 ] || ! sleep 0.2 2>/dev/null; then sleep 1; fi
}

stop() {
    say "Stopped: $1" >&2
    for node in $temporary; do uncordon "$node"; done
    say "Evicted $evicted and skipped $skipped. Once that is put right, take a new snapshot and plan again." >&2
    [ -z "$cordoned" ] || say "To undo the cordons: $kubectl uncordon$cordoned" >&2
    exit 1
}

# Sets pods to a line for each pod of the namespace: uid|name|node|phase|ready|deleted|owners
list_pods() {
    fields='{.metadata.uid}|{.metadata.name}|{.spec.nodeName}|{.status.phase}|'
    fields=$fields'{.status.conditions[?(@.type=="Ready")].status}|{.metadata.deletionTimestamp}|'
    fields=$fields'{.metadata.ownerReferences[*].uid}'
    get_pods "$fields" --namespace "$namespace"
}

# get_pods FIELDS ARGUMENT...: sets pods to a line of these fields for each pod that the arguments select.
get_pods() {
    format="jsonpath={range .items[*]}$1{\"\\n\"}{end}"
    shift
    for delay in 0 1 2; do
        sleep "$delay"
        pods=$(kube get pods "$@" -o "$format") && return
    done
    stop "$kubectl cannot list pods ($*)"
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
cordon_for_now() { cordon "$1" && temporary="$temporary $1"; }

apply_cordons() {
    for each in $to_cordon; do
        answer=$(kube cordon "$each" ${dry_run:+--dry-run=server}) || stop "$each cannot be cordoned"
        case $answer in
        *"already cordoned"*) say "  $each was cordoned already" && continue ;;
        esac
        [ -n "$dry_run" ] || cordoned="$cordoned $each"
        say "  ${dry_run:+would have }cordoned $each"
    done
    to_cordon=''
}

# Lifts only a cordon that this run has set.
uncordon() {
    to_cordon=$(without "$1" $to_cordon) others=$(without "$1" $cordoned)
    [ "$others" != "$cordoned" ] || return 0
    kube uncordon "$1" >/dev/null || { fall_short "$1 cannot be uncordoned" && return; }
    cordoned=$others
    say "  uncordoned $1"
}

# evict NAMESPACE NAME UID OUTCOME NODE: the last two are the forecast.
evict() {
    [ -z "$5" ] || await_terminated "$5"
    namespace=$1 name=$2 uid=$3 owners=''
    start_clock
    while :; do
        list_pods
        IFS='|' read -r found _ old_node phase was_ready deleted owners <<POD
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
    [ -z "$dry_run" ] || return 0
    terminating="$terminating$1|$2|$3|$old_node$newline"
    case $4/$phase in
    pending/*) say "    not waiting: the forecast is that its replacement fits on no node" ;;
    unknown/*) say "    not waiting: the plan could not forecast whether it is replaced" ;;
    gone/* | */Succeeded | */Failed) ;;
    *) [ -z "$owners" ] || await_scheduled "$4" "$5" ;;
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

# await_scheduled OUTCOME NODE. The replacement is the pod of the same owners that was not there before the eviction.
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
    [ "${2:-$new_node}" = "$new_node" ] && difference='' || difference=" (the forecast was $2)"
    say "    replaced by $new_name on $new_node$difference"
    [ "$1/$new_node" != "moves/$old_node" ] || fall_short "$namespace/$name came back to $old_node"
    # What was not ready before, such as a pod that keeps crashing, need not be afterwards.
    [ "$was_ready" != True ] || awaited="$awaited$namespace|$new_name|$new_uid|$ready_before|$owners$newline"
}

# await_terminated [NODE]: an evicted pod holds its room until it is gone, and the forecasts count on that room.
await_terminated() {
    start_clock
    listed='' others=''
    while IFS='|' read -r namespace name uid node <&3 && [ -n "$name" ]; do
        if [ "${1:-$node}" != "$node" ]; then
            others="$others$namespace|$name|$uid|$node$newline" && continue
        fi
        [ "$listed" = "$namespace" ] || list_pods
        listed=$namespace
        while [ -n "$(select_pods "uid == \"$uid\"")" ]; do
            pause "$namespace/$name is still terminating. See: $kubectl describe pod --namespace $namespace $name"
            list_pods
        done
    done 3<<EVICTED
$terminating
EVICTED
    terminating=$others
}

end_wave() {
    await_terminated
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

# A node with nothing to evict is cordoned last, unless the whole plan has proved stale.
apply_last_cordons() { if [ "$evicted" -gt 0 ] || [ "$skipped" -eq 0 ]; then apply_cordons; fi; }

# expect_empty NODE: only finished, DaemonSet and static pods may remain.
expect_empty() {
    apply_last_cordons
    [ -z "$dry_run" ] || return 0
    fields='{.metadata.namespace}/{.metadata.name}|{.metadata.ownerReferences[?(@.controller==true)].kind}|'
    fields=$fields'{.metadata.annotations.kubernetes\.io/config\.mirror}|{.metadata.deletionTimestamp}'
    start_clock
    while :; do
        get_pods "$fields" --all-namespaces "--field-selector=spec.nodeName=$1,status.phase!=Succeeded,status.phase!=Failed"
        pods=$(select_pods 'NF && $2 != "DaemonSet" && $3 == ""')
        staying=$(select_pods 'NF && $4 == "" { printf " %s", $1 }')
        [ -z "$staying" ] || { fall_short "$1 is not empty:$staying" && return; }
        [ -n "$pods" ] || return 0
        pause "${pods%%|*} is still terminating on $1"
    done
}

# expect_scheduled NAMESPACE NAME: a Pending pod for which the plan made room.
expect_scheduled() {
    [ -z "$dry_run" ] || return 0
    namespace=$1
    start_clock
    until list_pods && node=$(select_pods "\$2 == \"$2\" { print node }") && [ -n "$node" ]; do
        pause "$1/$2 is not scheduled. See: $kubectl describe pod --namespace $1 $2"
    done
    say "$1/$2 is scheduled on $node"
}

finish() {
    apply_last_cordons
    say "${dry_run:+Dry run, so nothing has changed. }Evicted $evicted and skipped $skipped."
    [ -z "$cordoned" ] || say "Still cordoned:$cordoned"
    [ "$skipped" -eq 0 ] || fall_short "pods were skipped; take a new snapshot and plan again"
    [ -z "$shortfalls" ] || { say "The plan was not carried out in full:$shortfalls" >&2 && exit 1; }
}
