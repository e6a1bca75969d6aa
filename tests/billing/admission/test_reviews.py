import base64
import copy
import json
from dataclasses import replace
from decimal import Decimal

import hypothesis
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.api.context import services
from app.billing.accounts.setting import set_terms
from app.billing.admission.decision import decide
from app.billing.admission.review import AdmissionRequest
from app.catalogs.files import sample, sample_names
from app.catalogs.model import CatalogVersion, RatePlan
from app.catalogs.versions.cache import BEGINNING
from app.catalogs.versions.publishing import publish
from app.pricing.tariff import tariff_of
from app.settings import Settings
from app.store.tokens import create_token
from tests.support.catalogs import example_with
from tests.support.server import serve
from tests.support.tokens import new_token

STAMP = {
    "podplan/spec": "cpu=4,memory=8Gi,family=general",
    "podplan/hourly-price": "0.88",
    "podplan/currency": "CNY",
    "podplan/catalog": "example",
    "podplan/catalog-version": "1",
}


def pod(annotations=None, node=None, limits=None, **requests):
    resources = {"requests": requests or {"cpu": "3", "memory": "6Gi"}} | (
        {"limits": limits} if limits else {}
    )
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"generateName": "web-"} | ({"annotations": annotations} if annotations else {}),
        "spec": {"containers": [{"name": "app", "resources": resources}]}
        | ({"nodeName": node} if node else {}),
    }


def review(new, old=None, **request):
    request = {"uid": "u-1", "namespace": "shop", "operation": "UPDATE" if old else "CREATE"} | request
    request |= {"object": new, "oldObject": old}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


def ask(client, *pods, **request):
    reply = client.post("/admission?timeout=10s", json=review(*pods, **request))
    assert (reply.status_code, reply.json["kind"], reply.json["response"]["uid"]) == (
        200,
        "AdmissionReview",
        "u-1",
    )
    return reply.json["response"]


def apply(document, patch):
    document = copy.deepcopy(document)
    for step in json.loads(patch or "[]"):
        *parents, leaf = (part.replace("~1", "/") for part in step["path"].split("/")[1:])
        target = document
        for part in parents:
            target = target[int(part) if isinstance(target, list) else part]
        if step["op"] == "remove":
            del target[leaf]
        else:
            target[leaf] = step["value"]
    return document


def admitted(client, new, *old, **request):
    response = ask(client, new, *old, **request)
    assert response["allowed"], response
    return apply(new, base64.b64decode(response.get("patch", "")))


def denial(client, *pods, **request):
    response = ask(client, *pods, **request)
    assert (response["allowed"], response["status"]["code"]) == (False, 403)
    assert "patch" not in response
    return response["status"]["message"]


def test_a_pod_is_stamped_with_what_a_quote_gives(client):
    assert admitted(client, pod())["metadata"]["annotations"] == STAMP
    assert client.post("/quote", json=pod()).json["items"][0]["hourlyPrice"] == STAMP["podplan/hourly-price"]


def test_a_second_call_for_the_same_pod_changes_nothing(client):
    assert "patch" not in ask(client, admitted(client, pod()))


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        (pod(cpu="200"), "no standard spec covers 200 CPU"),
        (pod(limits={"memory": "2Ti"}), "the largest is 64 CPU and 256Gi"),
        (
            pod({"podplan/cpu": "1"}),
            "requests 3 CPU and 6Gi, but its annotations choose the spec with 1 CPU and 1Gi",
        ),
        (
            pod({"podplan/cpu": "4", "podplan/memory": "8Gi"}, **{"nvidia.com/gpu": "1"}),
            "its annotations choose",
        ),
        (pod(**{"cpu": "60", "nvidia.com/gpu": "1"}), "its GPUs come with 1 v100 GPU, 10 CPU and 40Gi"),
        (pod({"podplan/cpu": "lots"}), "cannot be priced: metadata.annotations.podplan/cpu"),
        (pod(**{"amd.com/gpu": "1"}), "does not price the accelerator"),
        (pod({"podplan/cpu": "4", "podplan/memory": "8Gi"}, **{"amd.com/gpu": "8"}), "the accelerator"),
    ],
)
def test_a_pod_that_no_spec_covers_is_denied(client, asked, words):
    assert words in denial(client, asked)


def test_a_forged_stamp_or_status_is_not_believed(client):
    forged = pod(STAMP | {"podplan/hourly-price": "0.01", "team": "a"})
    small = {"requests": {"cpu": "1m"}}
    forged["status"] = {"phase": "Succeeded", "containerStatuses": [{"name": "app", "resources": small}]}
    assert admitted(client, forged)["metadata"]["annotations"] == STAMP | {"team": "a"}


@pytest.mark.parametrize("edited", [{}, STAMP | {"podplan/hourly-price": "0"}, STAMP | {"podplan/spec": "x"}])
def test_an_edit_cannot_change_the_stamp(client, edited):
    earlier = STAMP | {"podplan/hourly-price": "0.77"}  # admitted before a price change
    assert admitted(client, pod(edited), pod(earlier))["metadata"]["annotations"] == earlier


def test_sizing_annotations_are_fixed_once_the_pod_is_on_a_node(client):
    large, small = (
        {"podplan/cpu": "8", "podplan/memory": "8Gi"},
        {"podplan/cpu": "4", "podplan/memory": "8Gi"},
    )
    assert "cannot change once" in denial(client, pod(small, node="a"), pod(large, node="a"))
    assert admitted(client, pod(small), pod(large))["metadata"]["annotations"] == small | STAMP
    assert "annotations choose" in denial(client, pod({"podplan/cpu": "1"}), pod(large))


def test_an_oversized_pod_from_before_the_webhook_can_be_edited_but_not_stamped(client):
    edited = admitted(client, pod(STAMP | {"team": "a"}, node="a", cpu="200"), pod(node="a", cpu="200"))
    assert edited["metadata"]["annotations"] == {"team": "a"}


def test_a_resize_is_judged_by_its_new_size(client):
    old = pod(STAMP, node="a")
    assert "200 CPU" in denial(client, pod(STAMP, node="a", cpu="200"), old, subResource="resize")
    grown = ask(client, pod(STAMP, node="a", cpu="8", memory="6Gi"), old, subResource="resize")
    assert grown["warnings"] == ["the resized pod is billed as 8 CPU and 8Gi, at 1.36 CNY an hour"]
    within = ask(client, pod(STAMP, node="a", cpu="4", memory="6Gi"), old, subResource="resize")
    assert within == {"uid": "u-1", "allowed": True}


@pytest.mark.parametrize(
    "request_fields",
    [
        *({"namespace": name} for name in ("kube-system", "openshift", "openshift-dns", "podplan")),
        {"operation": "DELETE"},
        {"kind": {"group": "apps", "kind": "Deployment"}},
    ],
)
def test_what_is_exempt_is_left_alone(client, request_fields):
    assert ask(client, pod(cpu="200"), **request_fields) == {"uid": "u-1", "allowed": True}


def test_podplans_label_exempts_nothing(client):
    disguised = pod(cpu="200")
    disguised["metadata"]["labels"] = {"app.kubernetes.io/name": "podplan"}
    assert denial(client, disguised)


def test_a_trial_only_warns(make_app):
    client = make_app(admission_warns_only=True, admission_writes_resources=True).test_client()
    response = ask(client, pod(cpu="200"))
    assert response["allowed"]
    assert response["warnings"][0].startswith("podplan would deny this pod: no standard spec covers 200 CPU")
    assert admitted(client, pod())["spec"] == pod()["spec"]


def test_the_spec_can_be_written_into_the_pod(make_app):
    client = make_app(admission_writes_resources=True).test_client()
    spec = admitted(client, pod({"podplan/cpu": "4", "podplan/memory": "8Gi"}, limits={"cpu": "16"}))["spec"]
    assert spec["resources"] == {part: {"cpu": "4", "memory": "8Gi"} for part in ("requests", "limits")}
    assert spec["containers"][0]["resources"]["limits"] == {"cpu": "4"}


@hypothesis.settings(max_examples=400)
@given(
    catalog=st.sampled_from(sample_names()),
    millicores=st.integers(0, 12_000),
    mebibytes=st.integers(0, 24_000),
    overhead=st.sampled_from([{}, {"cpu": "250m", "memory": "120Mi"}]),
    cards=st.sampled_from([0, 0, 0, 2]),
)
def test_writing_the_spec_keeps_the_price(catalog, millicores, mebibytes, overhead, cards):
    tariff = tariff_of(CatalogVersion(sample(catalog), 1, BEGINNING, BEGINNING, "test"), None)
    settings = replace(Settings(), admission_writes_resources=True)
    asked = pod(cpu=f"{millicores}m", memory=f"{mebibytes}Mi", limits=cards and {"nvidia.com/gpu": cards})
    asked["spec"]["overhead"] = overhead
    first = decide(AdmissionRequest("u", object=asked), tariff, settings)
    if first.allowed:
        second = decide(AdmissionRequest("u", object=apply(asked, first.patch)), tariff, settings)
        assert (second.allowed, second.patch) == (True, None)


def test_the_stamp_has_the_storage_and_the_family_that_are_charged_for():
    asked = pod(**{"cpu": "1", "memory": "1Gi", "ephemeral-storage": "30Gi"})
    asked["spec"]["nodeSelector"] = {"kubernetes.io/os": "windows"}
    tariff = tariff_of(CatalogVersion(sample("aws-fargate"), 1, BEGINNING, BEGINNING, "test"), None)
    stamp = apply(asked, decide(AdmissionRequest("u", object=asked), tariff, Settings()).patch)["metadata"]
    assert stamp["annotations"]["podplan/spec"] == "cpu=1,memory=2Gi,extraStorage=10Gi,family=windows"
    assert stamp["annotations"]["podplan/hourly-price"] == "0.15860916"


def test_it_needs_a_token_unless_it_is_made_public(make_app):
    app = make_app()
    token = new_token(app)
    assert app.test_client().post("/admission", json=review(pod())).status_code == 401
    assert app.test_client().post("/admission", json=review(pod()), headers=token).status_code == 200
    public = make_app(public_admission=True).test_client()
    assert ask(public, pod())["allowed"]
    assert public.post("/quote", json=pod()).status_code == 401


def negotiate(app, **terms):
    """Give the account shop terms. The catalog gold has one family, and the catalog later no prices yet."""
    catalogs, plans = services(app).catalogs, (RatePlan("partner", Decimal("0.5")),)
    gold = example_with("0.9", name="gold", plans=plans, selectors=())
    publish(catalogs, replace(gold, families=gold.families[:1]), "finance", BEGINNING)
    publish(catalogs, example_with(name="later"), "finance", BEGINNING.replace(year=2999))
    set_terms(catalogs, Settings(), "shop", terms, "finance")


@pytest.mark.parametrize(
    ("settings", "scopes", "account"),
    [
        ({"public_admission": True}, None, None),
        ({"public_admission": True}, ["finance"], "rival"),
        ({"public_previews": True}, None, None),
        ({}, ["preview"], None),
    ],
)
def test_terms_decide_but_are_not_shown_without_the_scope_finance(make_app, settings, scopes, account):
    app = make_app(**settings)
    negotiate(app, catalog="gold", plan="partner", discount=Decimal("0.2"))
    client, finance = app.test_client(), app.test_client()
    finance.environ_base["HTTP_AUTHORIZATION"] = new_token(app, scopes=["preview", "finance"])[
        "Authorization"
    ]
    if scopes:
        _, secret = create_token(services(app).database, "caller", scopes, account)
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {secret}"
    spec_alone = {"podplan/spec": STAMP["podplan/spec"]}
    for asked in ([pod()], [pod(STAMP)], [pod(), pod()]):
        assert admitted(client, *asked)["metadata"]["annotations"] == spec_alone
    grown = ask(client, pod(cpu="8", memory="6Gi"), pod(spec_alone), subResource="resize")
    assert grown["warnings"] == ["the resized pod is billed as 8 CPU and 8Gi"]
    for asked in (pod({"podplan/cpu-type": "none"}), pod(**{"nvidia.com/gpu": "1"})):
        assert denial(client, asked) == denial(finance, asked).replace("gold", "of this account")
    assert admitted(client, pod(), namespace="other")["metadata"]["annotations"] == STAMP
    full = admitted(finance, pod())["metadata"]["annotations"]
    assert (full["podplan/hourly-price"], full["podplan/catalog"]) == ("1.60", "gold")


@pytest.mark.parametrize("terms", [{"discount": Decimal("0.2")}, {"catalog": "gold"}])
@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer meant-for-another-webhook"}])
def test_before_the_first_token_a_pod_in_the_cluster_is_shown_no_terms(make_app, terms, headers):
    app = make_app(public_admission=True)
    negotiate(app, **terms)
    remote = {"REMOTE_ADDR": "192.0.2.7"}
    reply = app.test_client().post("/admission", json=review(pod()), headers=headers, environ_base=remote)
    stamped = apply(pod(), base64.b64decode(reply.json["response"]["patch"]))
    assert list(stamped["metadata"]["annotations"]) == ["podplan/spec"]


@pytest.mark.parametrize("namespace", ["shop", "other"])
def test_a_denial_for_want_of_prices_names_no_negotiated_catalog(make_app, namespace):
    app = make_app(public_admission=True, default_catalog="late")
    negotiate(app, catalog="later")
    new_token(app)
    message = denial(app.test_client(), pod(), namespace=namespace)
    assert message == "the pod cannot be priced: its catalog is missing, or has no prices yet"


def test_it_answers_while_the_database_is_frozen(postgres):
    with (
        serve(workers=1, database_url=postgres.new_database(), public_admission=True) as server,
        postgres.frozen(),
    ):
        for cpu, allowed in (("3", True), ("200", False)):
            assert server.post("/admission", review(pod(cpu=cpu))).json["response"]["allowed"] is allowed


def test_what_is_no_review_is_refused_by_its_field(client):
    reply = client.post("/admission", json=pod())
    assert (reply.status_code, reply.json["errors"][0]["path"]) == (422, "apiVersion")


@pytest.mark.parametrize(
    ("new", "operation", "path"),
    [
        (None, "CREATE", "request.object"),
        ({"spec": []}, "CREATE", "request.object.spec"),
        (pod(), "UPDATE", "request.oldObject"),
    ],
)
def test_a_review_of_something_unreadable_is_answered_with_a_denial(client, new, operation, path):
    assert path in denial(client, new, operation=operation)


def test_optional_fields_may_be_null(client):
    assert admitted(client, pod(), subResource=None, namespace=None, kind=None) == admitted(client, pod())


def test_a_pod_past_a_limit_is_denied_but_can_be_edited(client):
    crowded = pod(node="a")
    crowded["spec"]["containers"] *= 300
    assert "PODPLAN_MAX_POD_CONTAINERS" in denial(client, crowded)
    assert admitted(client, crowded, crowded) == crowded


@pytest.mark.parametrize(
    ("name", "words"), [("exmaple", "did you mean example?"), ("later", "no prices yet")]
)
def test_without_prices_new_pods_are_denied_and_old_ones_can_go(make_app, name, words):
    app = make_app(default_catalog=name, public_admission=True)
    client, token = app.test_client(), new_token(app, scopes=["catalogs"])
    catalog = client.get("/catalogs/example/export", headers=token).data
    published = client.post(
        "/catalogs?name=later&effectiveAt=2999-01-01T00:00:00Z", data=catalog, headers=token
    )
    assert published.status_code == 201
    running = pod(STAMP, node="a")
    held = running | {"metadata": running["metadata"] | {"finalizers": ["example.com/hold"]}}
    assert admitted(client, running, held) == running
    assert words in denial(client, pod())
    assert words in denial(client, running, running, subResource="resize")
    assert words in denial(client, pod(STAMP | {"podplan/cpu": "1"}, node="a"), running)
    trial = make_app(default_catalog=name, public_admission=True, admission_warns_only=True).test_client()
    response = ask(trial, pod())
    assert response["allowed"]
    assert words in response["warnings"][0]


def test_a_missing_default_catalog_shows_at_start_up():
    with serve(workers=1, default_catalog="exmaple") as server:
        [line] = [line for line in server.log().splitlines() if "PODPLAN_DEFAULT_CATALOG" in line]
    assert json.loads(line)["level"] == "error"
    assert "did you mean example?" in line


def gated(cpu, **spec):
    asked = pod(**{"cpu": cpu, "nvidia.com/gpu": "1"})
    asked["spec"] |= {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}], **spec}
    return asked


def test_a_gated_pod_is_held_to_the_family_that_it_chooses_later(make_app):
    client = make_app(admission_writes_resources=True).test_client()
    t4 = {"nvidia.com/gpu.product": "Tesla-T4"}
    # One v100, which is the default, comes with 10 cores, and one t4 with up to 20.
    waiting = gated("16")
    assert admitted(client, waiting) == admitted(client, waiting, waiting) == waiting
    released = admitted(client, gated("16", nodeSelector=t4, schedulingGates=[]), waiting)
    assert released["metadata"]["annotations"]["podplan/spec"].endswith("family=t4")
    assert "1 v100 GPU" in denial(client, gated("16", schedulingGates=[]), waiting)
    assert "lower the requests" in denial(client, gated("60"))
    assert admitted(client, gated("16", nodeSelector=t4))["spec"]["resources"]["limits"]["cpu"] == "20"
