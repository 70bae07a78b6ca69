import base64
import logging
import shutil
import ssl
from itertools import count

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

import stc
from indexer.server import ServerOptions, check, client
from stc_core.errors import StcError

REPLIES = ["黄山的日出很美", "下雪天适合爬黄山看雪景"]
SECRET = "open/sesame"
BASIC = "Basic " + base64.b64encode(f"ali:{SECRET}".encode()).decode()


def replies(workspace):
    return [reply.text for reply in workspace.reply("黄山好玩吗", system="R2")]


@pytest.fixture
def index(mock, pairs, tmp_path):
    return lambda name="ws", **options: stc.index(pairs, tmp_path / name, force=True, **{"url": mock.url, **options})


def test_scores_lose_the_factor_k1_plus_1_and_no_text_stays_in_the_workspace(index):
    served, embedded = index(), index("local", url=None)
    assert replies(served) == REPLIES
    expected = [reply.score for reply in embedded.reply("黄山下雪", system="R2")]
    assert [reply.score for reply in served.reply("黄山下雪", system="R2")] == pytest.approx(expected, rel=1e-5)
    holds_text = lambda ws: any(REPLIES[0].encode() in f.read_bytes() for f in ws.path.rglob("*") if f.is_file())  # noqa: E731
    assert holds_text(embedded) and not holds_text(served)


def test_429s_are_retried_for_whole_requests_and_for_items(mock, index, monkeypatch):
    monkeypatch.setenv("STC_SERVER_PATIENCE", "60")
    requests, items = count(), count()
    mock.item_status = lambda document: 201 if next(items) % 2 else 429

    def tamper(endpoint, answer):
        turn = next(requests) % 3
        if turn == 1 and endpoint == "_msearch":
            answer["responses"][-1] = {"status": 429, "error": {"type": "rejected_execution_exception"}}
        return (429, "<h1>Slow down</h1>") if turn == 0 else None

    mock.tamper = tamper
    workspace = index()
    assert [len(hits) for hits in workspace.search(["黄山", "晚饭", "日出"]).ids] == [2, 1, 1]
    assert replies(workspace) == REPLIES


@pytest.mark.parametrize(("status", "message"), [(400, "HTTP 400: mock_exception: no thanks"), (429, "stays busy")])
def test_a_failed_item_ends_the_load_and_the_old_build_serves_on(mock, index, status, message):
    path, before = index().path, set(mock.indices)
    mock.item_status = lambda document: status if document.get("text") == REPLIES[1] else 201
    with pytest.raises(StcError, match=message):
        index()
    assert set(mock.indices) == before
    assert replies(stc.open(path)) == REPLIES


def test_a_load_that_lost_a_document_is_not_used(mock, index):
    mock.tamper = lambda endpoint, answer: (200, {"count": 8}) if endpoint == "_count" else None
    with pytest.raises(StcError, match="8 documents, not 9"):
        index()
    assert not mock.indices


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda answers: answers[0].update(timed_out=True), "partial result"),
        (lambda answers: answers[0]["_shards"].update(successful=1, failed=1), "partial result"),
        (lambda answers: answers[0]["_shards"].update(successful=1), "partial result"),
        (lambda answers: answers[0].update(status=500, error={"type": "broken"}), "HTTP 500: broken"),
        (lambda answers: answers.pop(), "answered 0 of 1"),
    ],
)
def test_a_partial_result_is_an_error(mock, index, spoil, message):
    workspace = index()
    replies(workspace)
    mock.tamper = lambda endpoint, answer: spoil(answer["responses"]) and None
    with pytest.raises(StcError, match=message):
        replies(workspace)


def test_shards_that_recover_after_an_outage_are_waited_for(mock, index, monkeypatch):
    monkeypatch.setenv("STC_SERVER_PATIENCE", "60")
    monkeypatch.setattr(client, "PARTIAL_PATIENCE", 0)
    workspace, turns = index(), count()
    replies(workspace)

    def restarting(endpoint, answer):
        turn = next(turns)
        answer["responses"][0]["_shards"]["failed"] = int(turn == 1)
        return (503, {}) if turn == 0 else None

    mock.tamper = restarting
    assert replies(workspace) == REPLIES


def test_something_else_at_the_address(mock):
    for answer in ((200, "<h1>Welcome</h1>"), (404, {"detail": "Not Found"}), (200, {"version": "1.0"}), (200, {})):
        mock.tamper = lambda *_, answer=answer: answer
        with pytest.raises(StcError, match="not as Elasticsearch or OpenSearch"):
            check(ServerOptions(mock.url))


def test_an_account_that_may_not_see_the_cluster_can_still_use_its_indices(mock, index):
    mock.tamper = lambda endpoint, answer: (403, {"error": "no monitor"}) if "version" in answer else None
    assert replies(index()) == REPLIES


@pytest.mark.parametrize(
    ("header", "options", "environment"),
    [
        (BASIC, {"user": "ali", "password": SECRET}, {}),
        (BASIC, {"user": "ali"}, {"PASSWORD": SECRET}),
        (BASIC, {}, {"USER": "ali", "PASSWORD": SECRET}),
        (BASIC, {"user": "ali", "password": SECRET}, {"API_KEY": "other"}),
        (f"ApiKey {SECRET}", {"api_key": SECRET}, {}),
        ("ApiKey" + BASIC.removeprefix("Basic"), {}, {"API_KEY": f"ali:{SECRET}"}),
    ],
)
def test_signing_in(mock, index, monkeypatch, header, options, environment):
    mock.authorization = header
    for setting, value in environment.items():
        monkeypatch.setenv(f"STC_SERVER_{setting}", value)
    assert replies(stc.open(index(**options).path, **options)) == REPLIES


def test_no_secret_reaches_a_file_a_log_or_a_message(mock, index, caplog):
    caplog.set_level(logging.DEBUG)
    mock.authorization = BASIC
    address = mock.url.replace("//", "//ali:open%2Fsesame@")
    workspace = index(url=address)
    assert replies(workspace) == REPLIES
    seen = [repr(ServerOptions(address))]
    for action, message in (
        (lambda: replies(stc.open(workspace.path)), "needs credentials"),
        (lambda: index(user="bob", password=SECRET), "refused the credentials"),
        (lambda: index(url=mock.url.replace("//", f"//ali:{SECRET}@")), "must look like"),
    ):
        with pytest.raises(StcError, match=message) as refusal:
            action()
        seen.append(str(refusal.value))
    seen += [caplog.text, *(file.read_text("latin-1") for file in workspace.path.rglob("*") if file.is_file())]
    mock.tamper = lambda *_: (500, {"error": f"cannot parse {BASIC} or {SECRET}"})
    with pytest.raises(StcError, match="cannot parse") as refusal:
        replies(workspace)
    assert not [text for text in (*seen, str(refusal.value)) if "sesame" in text or BASIC.split()[1] in text]


def authority_without_key_usage():
    """Like the one that Elasticsearch makes for itself."""
    usual = trustme.CA()
    key = serialization.load_pem_private_key(usual.private_key_pem.bytes(), None)
    old = x509.load_pem_x509_certificate(usual.cert_pem.bytes())
    kept = [extension for extension in old.extensions if not isinstance(extension.value, x509.KeyUsage)]
    dates = old.not_valid_before_utc, old.not_valid_after_utc
    new = x509.CertificateBuilder(old.issuer, old.subject, key.public_key(), 1, *dates, kept).sign(key, hashes.SHA256())
    return trustme.CA.from_pem(new.public_bytes(serialization.Encoding.PEM), usual.private_key_pem.bytes())


@pytest.mark.parametrize("make_authority", [trustme.CA, authority_without_key_usage])
def test_certificates_are_verified(mock, index, tmp_path, monkeypatch, make_authority):
    def as_strict_as_python_3_13(*arguments, create=ssl.create_default_context, **options):
        context = create(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_strict_as_python_3_13)
    authority, context = make_authority(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    accept = mock.get_request

    def accept_tls():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    mock.get_request = accept_tls
    url = mock.url.replace("http", "https")
    for ca_file, message in ((None, "--ca-file"), (tmp_path / "other.pem", "--ca-file"), (tmp_path / "no", "PEM")):
        with pytest.raises(StcError, match=message):
            index(url=url, ca_file=ca_file)
    assert replies(stc.open(index(url=url, ca_file=tmp_path / "ca.pem").path)) == REPLIES
    with pytest.raises(StcError, match="cannot be verified for that host"):
        index(url=url.replace("127.0.0.1", "localhost"), ca_file=tmp_path / "ca.pem")


@pytest.mark.parametrize("version_hidden", [False, True])
def test_a_serverless_cluster_chooses_its_own_shards(mock, index, version_hidden):
    mock.flavor = "serverless"
    mock.tamper = lambda _, answer: (403, {"error": "no monitor"}) if version_hidden and "version" in answer else None
    assert replies(stc.open(index().path)) == REPLIES
    searches = [lines[0] for target, lines in mock.requests if "_msearch" in target and "bool" in lines[1]["query"]]
    assert searches and all(header == {"search_type": "dfs_query_then_fetch"} for header in searches)


def test_shards_are_refused_on_a_serverless_cluster_before_the_corpus_is_read(mock):
    mock.flavor = "serverless"
    with pytest.raises(StcError, match="chooses its own shards"):
        check(ServerOptions(mock.url, shards=2))


def test_the_merge_is_awaited_as_a_task_behind_a_proxy_that_cuts_long_calls_off(mock, index, caplog):
    mock.merging = 3
    mock.tamper = lambda endpoint, answer: (504, "") if endpoint == "_forcemerge" and "task" not in answer else None
    assert replies(index()) == REPLIES
    assert mock.merging == -1 and "merged" not in caplog.text


@pytest.mark.parametrize(("refused", "status"), [("task", 400), ("completed", 403)])
def test_without_tasks_the_merge_is_one_call(mock, index, refused, status):
    mock.tamper = lambda _, answer: (status, {"error": "no"}) if refused in answer else None
    assert replies(index()) == REPLIES
    assert any(target.endswith("_forcemerge?max_num_segments=1") for target, _ in mock.requests)


def test_a_merge_that_fails_does_not_cost_the_build(mock, index, caplog):
    mock.tamper = lambda endpoint, _: (504, "") if endpoint == "_forcemerge" else None
    assert replies(index()) == REPLIES
    assert "may not be merged" in caplog.text


def test_a_rebuild_drops_the_old_build_and_its_readers_are_told(mock, index):
    old, before = index(), set(mock.indices)
    replies(old)
    assert replies(index(name="ws", shards=2)) == REPLIES
    assert len(mock.indices) == 3 and not before & set(mock.indices)
    with pytest.raises(StcError, match="open the workspace again"):
        replies(old)


def test_workspaces_never_drop_each_others_indices(mock, index, tmp_path, caplog):
    first = index("first").path
    shutil.copytree(first, tmp_path / "copy")
    first.rename(tmp_path / "moved")
    for name in ("copy", "first", "moved"):
        assert replies(stc.open(tmp_path / "moved")) == REPLIES
        index(name)
    assert len(mock.indices) == 9
    assert all(replies(stc.open(tmp_path / name)) == REPLIES for name in ("copy", "first", "moved"))
    assert caplog.text.count("left as they are") == 1


@pytest.mark.parametrize(
    "options", [{"url": "localhost:9200"}, {"name": "A*"}, {"shards": 0}, {"user": "ali"}, {"api_key": "a\nb"}]
)
def test_bad_options(options):
    with pytest.raises(StcError):
        ServerOptions(**options)


def test_add_remove_and_other_bm25_settings_equal_the_embedded_index(mock, pairs, tmp_path):
    both = [stc.index(pairs, tmp_path / "a", url=mock.url, name="mine"), stc.index(pairs, tmp_path / "b")]
    for workspace in both:
        workspace.add([("去哪玩", "黄山或者泰山"), ("晚饭吃什么", "黄山烧饼")])
        workspace.remove(texts=["黄山的日出很美"])
    assert both[0].corpus.fingerprint == both[1].corpus.fingerprint
    for system in ("R2", "R2(k1=0.5, b=0.1)"):
        there, here = ({reply.id: reply.score for reply in each.reply("爬黄山", system)} for each in both)
        assert len(here) > 1 and there == pytest.approx(here)
    assert [name.split("-")[0] for name in mock.indices] == ["mine"] * 3
    assert "日出" not in str(mock.indices)
