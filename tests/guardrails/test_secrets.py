import json
import pickle
import textwrap
from itertools import product

import pytest

from langguard.detectors.secrets.formats import FORMATS
from langguard.guardrails import Secrets
from tests.support.chunking import PROSE, assert_streams_alike, mean_held, mixtures
from tests.support.keys import SHAPES, fill, jwt, private_key

secrets = Secrets()
KEY = private_key()
HEADER, *LINES, FOOTER = KEY.splitlines()


@pytest.mark.parametrize(("entity", "shape"), SHAPES)
def test_a_published_format_is_hidden_exactly(entity, shape):
    for seed, around in enumerate(["%s", "Use %s.", "用%s就行", '{"a": "x\\n%s"}', "`%s`, ok"]):
        assert secrets.redact(around % fill(shape, seed)) == around % f"<{entity}>"


def test_every_format_has_a_sample():
    assert {entity for entity, _ in SHAPES} | {"JWT"} == set(FORMATS)


def test_a_jwt_is_hidden():
    assert secrets.redact(f"Bearer {jwt()}. Next") == "Bearer <JWT>. Next"


@pytest.mark.parametrize(
    "block",
    [
        KEY,
        private_key("OPENSSH PRIVATE KEY"),
        private_key("PRIVATE KEY", size=20),
        private_key("PGP PRIVATE KEY BLOCK").replace("\n", "\nVersion: GnuPG v2\n\n", 1),
        KEY.replace(
            "\n", f"\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{fill('{u32}')}\n\n", 1
        ),
        KEY.replace("\n", "\r\n"),
        KEY.replace("\n", " "),
        KEY.replace("\n", "\n2025-01-01 INFO app: "),
        json.dumps(KEY)[1:-1],
        "\n".join([HEADER, *textwrap.wrap("".join(LINES), 20), FOOTER]),
    ],
    ids=range(10),
)
def test_a_private_key_is_hidden_whole(block):
    assert secrets.redact(f"Here:\n{block}\nDone.") == "Here:\n<PRIVATE_KEY>\nDone."


def test_a_private_key_is_hidden_wherever_it_is_cut_off():
    for end in range(len(HEADER) + 3, len(KEY) - len(FOOTER)):
        assert secrets.redact(KEY[:end]).strip() == "<PRIVATE_KEY>"


def test_prose_after_a_key_without_its_end_stays():
    text = f"{HEADER}\n{LINES[0]}\n{LINES[1][:9]}\n\nThat is all I have."
    assert secrets.redact(text) == "<PRIVATE_KEY>\n\nThat is all I have."


@pytest.mark.parametrize(
    ("around", "shape"),
    [
        ("aws_secret_access_key = %s", "{b40}"),
        ('{"apiKey": "%s", "n": 1}', "{a32}"),
        ('{\\"client_secret\\": \\"%s\\"}', "{w27}"),
        ("export DATADOG_API_KEY=%s; run", "{h32}"),
        ("SECRET_KEY_BASE: %s", "{h64}"),
        ("SECRET_KEY = '%s'", "{a9}(#^{a20}&)"),
        ('os.environ["AUTH_TOKEN"] = "%s"', "{h8}-{h4}-{h4}-{h4}-{h12}"),
        ('os.getenv("MAPS_KEY", "%s")', "{a24}"),
        ('api_key: str = "%s"', "{a24}"),
        ("self.key = my_api_token = %s", "{a24}"),
        ("token = connect(api_key=%s)", "{a24}"),
        ("https://example.com/?token=%s&page=2", "{a24}"),
        ("Authorization: Bearer %s", "{a40}"),
        ("Authorization: Basic %s", "{b26}=="),
        ("AccountName=a;AccountKey=%s;Suffix=b", "{b86}=="),
        ("**API key:** `%s`", "{a24}"),
        ("My API key is %s.", "{a24}"),
        ("Use the access token %s to log in", "{a24}"),
        ('client.setApiKey("%s");', "{a24}"),
        ('<add key="ApiKey" value="%s"/>', "{a24}"),
        ("<password>%s</password>", "{a12}"),
        ("curl -u admin:%s https://example.com", "{a12}"),
        ("ENV MAPS_KEY %s", "{a24}"),
        ("- name: API_KEY\n  value: %s", "{a24}"),
        ("| API key | %s |", "{a24}"),
        ("mysql --password %s -h db", "{a14}"),
        ("我的密钥是%s，请保密", "{a24}"),
        ("密码：%s。", "Summer{d4}"),
        ("DB_PASSWORD=%s", "Winter{d2}!"),
        ("password: %s", "P@ss{a4}"),
        ("postgres://app:%s@db:5432/main", "hunter{d1}"),
        ("redis://:%s@cache", "{a6}@{a4}"),
        ("amqp://app:%s@queue/a@b", "x{a6}/{a4}#"),
    ],
)
def test_a_value_is_known_by_what_introduces_it(around, shape):
    text = around % (value := fill(shape))
    assert [text[f.start : f.end] for f in secrets.find(text)] == [value]


PLACES = [
    "mysql -u shop -p%s orders",
    "/usr/bin/mysqldump -h db.internal \\\n  -uroot -p'%s' shop | gzip",
    "docker exec db mariadb -p%s",
    "sshpass -p %s ssh -p 2222 kim@host",
    "redis-cli -h cache -a %s ping",
    "docker login -u kim -p %s registry.test",
    'az login --service-principal -u app -p "%s"',
    "mongosh -u app -p %s",
    "sqlcmd -S db -U sa -P %s",
    "ldapsearch -x -D cn=admin -w %s",
    "curl -X POST https://a.test -u kim:%s",
    '["mysql", "-u", "shop", "-p%s"]',
    "mongodump --host db --password %s",
    "spring.datasource.password=%s\n",
    "<password>%s</password>",
    "wget --http-password=%s a.test",
    "smbclient //a/b -U kim%%%s",
    "sqlplus scott/%s@orcl",
    "openssl rsa -passin pass:%s -in a.pem",
    "keytool -list -storepass %s",
    "运行`unzip -P %s a.zip`即可",
    "htpasswd -bc users kim %s",
    "User ID=batchjob;Password=%s;",
    "Password=%s;User ID=batchjob",
    "Driver={SQL Server}; Uid=app; Pwd=%s; Encrypt=yes",
    "jdbc:mysql://db/shop?user=app&password=%s&ssl=true",
    "host=db user=app password=%s dbname=shop",
    "PGPASSWORD=%s psql",
    "export DB_PASS='%s'",
    "  MYSQL_ROOT_PASSWORD: %s\n",
    "username: kim\npassword: %s\n",
    '{"password": "%s"}',
    "CREATE USER kim IDENTIFIED BY '%s';",
    "ALTER ROLE app WITH PASSWORD '%s';",
    "machine a.test login kim password %s",
    "My wifi password is %s, why?",
    "Mein Passwort ist %s",
    "Mon mot de passe est %s.",
    "Mi contraseña es %s",
    "我的密码是%s，登录不了",
]


@pytest.mark.parametrize("around", PLACES)
def test_a_password_is_known_by_its_place_even_if_it_reads_as_a_word(around):
    for value in ("batchjobpass", "sunshine", "hunter2", "Hx72kqLm9w", "Sönne2024!x"):
        assert secrets.redact(around % value) == around % "<PASSWORD>"
    for value in ("your_password", "$DB_PASSWORD", "${PASS}", "<password>", "password", "****"):
        assert secrets.redact(around % value) == around % value


def test_a_long_password_is_hidden_to_its_end():
    for around in ("docker login -p %s a.test", "docker login -p '%s' a.test"):
        assert secrets.redact(around % fill("{a2000}")) == around % "<PASSWORD>"


def test_a_quoted_password_may_hold_spaces():
    assert secrets.redact("mysql -p'blue sky 7' shop") == "mysql -p'<PASSWORD>' shop"


@pytest.mark.parametrize(
    "name",
    """NextToken next_token continuation_token pagination_token nextPageToken NextContinuationToken
    nextForwardToken nextSyncToken $skiptoken resumeToken LastEvaluatedKey""".split(),  # noqa: SIM905
)
def test_a_cursor_is_no_secret(name):
    value = fill("{a32}")
    for text in (json.dumps({name: value}), f"/items?{name}={value}", f"{name}: {value}"):
        assert secrets.redact(text) == text
    assert secrets.find(json.dumps({name: "a", "SessionToken": value}))


def test_names_syntaxes_and_neighbours_combine():
    names = ["API_KEY", "apiKey", "x-api-key", "ACCESS_TOKEN", "clientSecret", "DB_PASSWORD", "pwd"]
    syntaxes = ["%s=%s", '%s = "%s"', "%s: %s", '"%s": "%s",', "%s   := '%s'", "'%s' => '%s'"]
    neighbours = ["", "user_id=1&", "const ", "public_key: a\n", "配置", "key: a, "]
    for seed, (name, syntax, before) in enumerate(product(names, syntaxes, neighbours)):
        text = before + syntax % (name, value := fill("{a32}", seed))
        assert [text[f.start : f.end] for f in secrets.find(text)] == [value], text


@pytest.mark.parametrize(
    "text",
    [
        "sk-" + "x" * 48,
        "ghp_" + "X" * 36,
        "sk-proj-your-own-key-goes-in-this-spot",
        "AKIA" + "IOSFODNN7" + "EXAMPLE",
        "task-" + fill("{a30}"),
        'api_key = "YOUR_API_KEY_HERE"',
        'api_key = os.environ["OPENAI_API_KEY"]',
        "token = self.refresh_access_token",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "password = request.form.get('password')",
        "password = hashed_password",
        "password: ${DB_PASSWORD}",
        'password = "password123"',
        "The password is case-sensitive.",
        "Keep the API key confidential; call user.setPassword(encoder.encode(raw)).save()",
        "Password: required, at least 8 characters",
        'key = "userProfileCacheV2"',
        "private_key: /etc/ssl/private/server01.pem",
        "token_url = https://example.com/oauth2/v4",
        "public_key = " + fill("{b44}"),
        "key_id: " + fill("{h32}"),
        "mysql -u root -p shop; mysql -P3306; mkdir -p build; find /var/lib/mysql -print",
        "docker run --name mysql -p3306:3306 mysql && docker run --name mongo -p 27017:27017",
        "mysql shop | grep -pattern; docker login --password-stdin",
        "Its net income rose. The caller passes encode_chunked=True, identified by 'nameID'.",
        "sudo: kim : TTY=pts/0 ; PWD=/home ; USER=root (using password: YES)",
        "Pass the mysql -p flag, or the redis-cli -a option.",
        "connect(user=user, password=secret_value); this.user=user;this.password=password;",
        "username: string\npassword: string\n",
        '{"password": "Contraseña", "new_password": "required"}',
        "My password is expired. My password is not working! The password is incorrect!",
        "Mein Passwort ist abgelaufen. Das Passwort ist ungültig!",
        "密码是否正确？密码是AES加密的，密码是bcrypt哈希。",
        fill("{h32}") + ".ConnectionHandlerFactory",
        "sk-learn-compatible-estimators sk_buff_allocation_failure_counter",
        "commit " + fill("{h40}"),
        "postgres://user:password@localhost/db",
        "postgres://app:${PASSWORD}@db",
        "http://localhost:8080/users/@me",
        f"The file starts with {HEADER} and ends with {FOOTER}.",
        f"{HEADER}\n...\n{FOOTER}",
        private_key("PUBLIC KEY"),
        "token=<SECRET_3fa2b1c4d5e6> password: ************ \ud800",
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_placeholders_and_code_stay(text):
    assert secrets.redact(text) == text


def test_allowed_values_stay_also_after_pickling():
    known, other = fill("sk_test_{a24}"), fill("sk_test_{a24}", seed=1)
    allowing = pickle.loads(pickle.dumps(Secrets(allow=[known])))
    assert allowing.redact(f"key={known} {other}") == f"key={known} <STRIPE_KEY>"


FRAGMENTS = [
    *(fill(shape) for shape in ("sk-{a24}", "AKIA{u16}", "ghp_{a36}", "{a20}", "{h32}", "MII{a5}")),
    *(jwt(), HEADER, HEADER + "\n", LINES[0], LINES[1] + "\n", FOOTER, "-----BEGIN ", "-----"),
    *("token", "api_key", "password", "public_", "密码是", " = ", ": ", "=", "Bearer ", " is "),
    *(
        "db://u:",
        "@host",
        "<token>",
        "f(",
        "curl -u a:",
        "\n value: ",
        "_KEY",
        "| ",
        " ",
        "\n",
        "\\n",
        '"',
        ".",
        "&a=",
        "中",
        "\ud800",
        "x",
    ),
    *("mysql ", " -p", "'", ";Password=", "my password is ", "sunshine", "ö", "Next", "DB_PASS="),
    "some ordinary words " * 7,
]


def test_any_chunking_gives_the_whole_text_result():
    assert_streams_alike(secrets, mixtures(FRAGMENTS, 500))


def test_a_password_streams_as_it_is_found_whole():
    values = ("sunshine", "Sönne2024!x", "blue sky 7")
    texts = [around % value + " and so on" for around in PLACES for value in values]
    far = [f"mysql {'-v ' * count}-psunshine shop" for count in range(60, 70)]
    assert_streams_alike(secrets, [*texts, *map(json.dumps, texts), *far])


def test_redacting_twice_changes_nothing_more():
    for text in mixtures([f"{fragment} " for fragment in FRAGMENTS], 500):
        once = secrets.redact(text)
        assert secrets.redact(once) == once


@pytest.mark.parametrize("text", PROSE, ids=["English", "Chinese"])
def test_prose_is_hardly_held_back(text):
    assert mean_held(secrets, text) < 4


def test_a_header_alone_does_not_hold_the_rest_of_the_answer():
    text = f"It starts with {HEADER}. " + "More words follow. " * 20
    assert secrets.settled(text) == len(text)


@pytest.mark.parametrize(
    "around",
    [
        "https://a.example/r?token=%s&X-Amz-Expires=600",
        "https://a.example/r?v=2&X-Amz-Signature=%s&response-content-type=pdf",
        '<a href="/r?a=1&amp;api_key=%s&amp;page=2">',
        "https://a.example/r?a=1\\u0026sig=%s\\u0026page=2",
        "https://a.example/r?sig=%s&download",
        "https://a.example/r?token=%s&filter[state]=open",
        "[report](https://a.example/r?token=%s#page-2)",
        "Is my api key: %s?",
    ],
)
def test_a_secret_ends_with_its_parameter_or_sentence(around):
    assert secrets.redact(around % fill("{a32}")) == around % "<SECRET>"
    assert_streams_alike(secrets, [around % fill("{a32}")])


@pytest.mark.parametrize(
    ("around", "password"),
    [
        ("Can you set my password to %s?", "Harbour42x"),
        ("Do you know that my password is %s?!", "sunshine"),
        ("My password is %s", "Harbour42x!"),
        ("DB_PASSWORD=%s", "Harbour42x?"),
        ("jdbc:mysql://db/a?password=%s&ssl-mode=on", "sunshine"),
    ],
)
def test_a_password_keeps_only_the_punctuation_that_may_be_its_own(around, password):
    assert secrets.redact(around % password) == around % "<PASSWORD>"
