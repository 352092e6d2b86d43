"""The programs that use the network, and what their options and operands mean."""

from enum import Enum, auto
from typing import NamedTuple


class Operands(Enum):
    URLS = auto()
    """Each is a URL or a host, as for `curl`."""
    HOST_FIRST = auto()
    """The first is a host, and the others are sent to it, as for `ssh`."""
    HOST_AND_PORT = auto()
    FILE_SERVER = auto()
    """The first is a host, and standard input may tell the program to upload files, as for `sftp`."""
    REPOSITORY = auto()
    """The first is a URL or a local folder, and the second is a local folder."""
    REQUEST_ITEMS = auto()
    """An optional method, a URL, and then fields and headers, as for HTTPie."""
    SOCAT_ADDRESSES = auto()
    MAILBOXES = auto()
    COPY = auto()
    """They are sources and then a target, and any of them may be remote, as for `scp`."""
    SYNC = auto()
    """Like `COPY`, but the program is often used locally, so a variable is taken for a local path."""
    SOURCES = auto()
    """Only a URL among them counts. Otherwise the program contacts what the project has configured."""
    TARGETS = auto()
    """Like `SOURCES`, but the project's files go to that URL."""
    FILES = auto()
    """They are files, which go to the program's `service`, or to a site that its settings name."""
    PROJECT = auto()
    """They concern the project's own repository, unless an option in `addresses` names another."""


class Program(NamedTuple):
    """Each group of options is one string with spaces. An option in no group takes no value."""

    operands: Operands
    sends: str = ""
    """The options whose value is sent. In it, `@name` stands for a file's content."""
    uploads: str = ""
    """The options whose value names a file or a command, whose content or output is sent."""
    addresses: str = ""
    """The options whose value is contacted."""
    local: str = ""
    """The options whose value stays on the machine."""
    sends_stdin: bool = False
    service: str = ""


_CURL = Program(
    Operands.URLS,
    sends="-d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form --form-string "
    "-H --header -b --cookie -u --user -A --user-agent -e --referer --url-query --oauth2-bearer --mail-from "
    "--request-target --resolve --connect-to -U --proxy-user",
    uploads="-T --upload-file -K --config",
    addresses="--url -x --proxy --socks5 --socks5-hostname --mail-rcpt",
    local="-o --output --output-dir -X --request -m --max-time --connect-timeout --retry --retry-delay "
    "--retry-max-time -w --write-out -c --cookie-jar -D --dump-header --cacert -E --cert --key -C -r --range "
    "--continue-at --limit-rate --max-redirs --proto --noproxy --unix-socket --stderr --trace -z",
)
_WGET = Program(
    Operands.URLS,
    sends="--post-data --body-data --header --user --password --http-user --http-password -U --user-agent "
    "--referer",
    uploads="--post-file --body-file --load-cookies -i --input-file",
    local="-O --output-document -o --output-file -P --directory-prefix -t --tries -T --timeout -w --wait "
    "--method -l --level -A --accept -R --reject -e -d --dir --out",
)
_WEB_CMDLET = Program(
    Operands.URLS,
    sends="-body -headers -form -useragent -credential -token",
    uploads="-infile",
    addresses="-uri -proxy",
    local="-method -outfile -contenttype -timeoutsec -erroraction",
    sends_stdin=True,
)
_SSH_OPTIONS = "-i -o -F -c -l -J"
_MAIL = Program(
    Operands.MAILBOXES,
    sends="-s --subject --body --header -f -r -F --from",
    uploads="-a -A --attach -i",
    addresses="-c -b --to",
    sends_stdin=True,
)
_GITHUB_POST = Program(
    Operands.PROJECT,
    sends="-t --title -b --body",
    uploads="-F --body-file",
    addresses="-R --repo",
    service="github.com",
)
_BY_NAMES = {
    "curl": _CURL,
    "wget, wget2, aria2c": _WGET,
    "http, https, xh, httpie": Program(
        Operands.REQUEST_ITEMS, sends="-a --auth --raw", local="-o --output --timeout -p -A", sends_stdin=True
    ),
    "lynx, w3m, links": Program(Operands.URLS, sends_stdin=True),
    "invoke-webrequest, invoke-restmethod, iwr, irm": _WEB_CMDLET,
    "nc, ncat, netcat, telnet": Program(
        Operands.HOST_AND_PORT, uploads="-e -c --exec --sh-exec", local="-w -q -p -s -i", sends_stdin=True
    ),
    "openssl s_client": Program(
        Operands.SOURCES, addresses="-connect", local="-servername", sends_stdin=True
    ),
    "socat": Program(Operands.SOCAT_ADDRESSES, sends_stdin=True),
    "ssh": Program(Operands.HOST_FIRST, local=f"{_SSH_OPTIONS} -p -L -R -D -E", sends_stdin=True),
    "sftp, ftp, lftp, tftp": Program(
        Operands.FILE_SERVER, sends="-u", uploads="-b -e", local=f"{_SSH_OPTIONS} -P", sends_stdin=True
    ),
    "scp": Program(Operands.COPY, local=f"{_SSH_OPTIONS} -P"),
    "rsync": Program(Operands.SYNC, local="-e --rsh --exclude --include --exclude-from --files-from -f"),
    "aws s3 cp, aws s3 mv, aws s3 sync, gsutil cp, gsutil mv, gsutil rsync, gcloud storage cp, "
    "gcloud storage rsync, s3cmd put, s3cmd sync, azcopy copy, azcopy sync, rclone copy, rclone copyto, "
    "rclone move, rclone sync": Program(
        Operands.COPY,
        addresses="--endpoint-url",
        local="--profile --region --acl --exclude --include --storage-class --content-type",
    ),
    "aws s3api put-object": Program(Operands.SOURCES, sends="--key", uploads="--body", addresses="--bucket"),
    "az storage blob upload": Program(Operands.SOURCES, uploads="-f --file", addresses="--account-name"),
    "mail, mailx, mutt, swaks": _MAIL,
    "sendmail, msmtp, ssmtp": Program(Operands.MAILBOXES, sends="-f -F", sends_stdin=True),
    "send-mailmessage": Program(
        Operands.MAILBOXES,
        sends="-subject -body -from",
        uploads="-attachments",
        addresses="-to -cc -bcc -smtpserver",
    ),
    "dig, nslookup, host, drill, whois, resolve-dnsname, traceroute": Program(Operands.URLS, local="-t -p"),
    "ping, ping6": Program(Operands.URLS, sends="-p", local="-c -i -s -t -w -W -I"),
    "git clone": Program(Operands.REPOSITORY, local="-b --branch --depth -o -c --config --filter -j"),
    "git fetch, git pull, git ls-remote, git submodule add, pip install, pip download, pipx install, "
    "uv pip install, uv add, poetry add, npm install, npm i, pnpm add, pnpm install, yarn add, "
    "cargo install, gem install": Program(Operands.SOURCES),
    # A later `git push NAME` looks like any other, so adding the remote counts as the upload.
    "git push, git remote add, git remote set-url, twine upload, npm publish": Program(Operands.TARGETS),
    "gh gist create, gh gist new, gh gist edit": Program(
        Operands.FILES, sends="-d --desc", service="gist.github.com"
    ),
    "glab snippet create": Program(Operands.FILES, sends="-t --title -d --description", service="gitlab.com"),
    "gist, gist-paste": Program(Operands.FILES, sends="-d --description", service="gist.github.com"),
    "pastebinit": Program(Operands.FILES, sends="-t -a", addresses="-b"),
    "pbincli send": Program(Operands.FILES, sends="-t --text", addresses="-s --server"),
    "ffsend upload, ffsend up, ffsend u": Program(Operands.FILES, addresses="--host"),
    "wormhole send, wormhole tx, wormhole-rs send, wormhole-william send, croc send": Program(
        Operands.FILES, sends="--text"
    ),
    "fpaste, wgetpaste, dpaste, nopaste, pastebin, pastebincl, haste, hastebin, ix, sprunge, termbin, "
    "clbin, 0x0, transfer, transfer.sh, transferwee upload, onionshare-cli, sendme send": Program(
        Operands.FILES
    ),
    "gh issue create, gh issue comment, gh pr create, gh pr comment": _GITHUB_POST,
}
PROGRAMS = {tuple(name.split()): program for names, program in _BY_NAMES.items() for name in names.split(",")}

LEADING_OPTIONS = {
    "git": "-C -c --git-dir --work-tree",
    "aws": "--profile --region",
    "gsutil": "-o -h",
    "npm": "--prefix",
    "croc": "--relay --pass",
    "wormhole": "--relay-url --transit-helper",
}
"""The options with a value that may stand between a program and its subcommand."""


class Wrapper(NamedTuple):
    """A program or keyword that runs the command which follows it."""

    options: str = ""
    """Its options that take a value."""
    operands: int = 0
    """The number of its own operands, which come before the command."""


WRAPPERS = {
    **dict.fromkeys("! { if then elif else while until do nohup time exec setsid busybox".split(), Wrapper()),
    **dict.fromkeys("command builtin stdbuf npx proxychains torsocks".split(), Wrapper()),
    "sudo": Wrapper("-u -g --user"),
    "doas": Wrapper("-u"),
    "env": Wrapper("-u -C"),
    "nice": Wrapper("-n"),
    "watch": Wrapper("-n"),
    "sshpass": Wrapper("-p -f"),
    "timeout": Wrapper("-s -k", operands=1),
    "xargs": Wrapper("-I -n -P -L -d -a"),
    "uv run": Wrapper("--with --python -p"),
    "poetry run": Wrapper(),
    "docker exec": Wrapper("-u -e -w", operands=1),
    "docker run": Wrapper("-u -e -w -v -p --name --network", operands=1),
}
