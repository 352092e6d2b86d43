"""The words by which tools are told apart. All are in lower case and in their plain form."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Verbs.
SEARCHING = _words("search find lookup query research")
READING = SEARCHING | _words(
    """get read list fetch retrieve load view show describe count check inspect recall browse grep glob
    preview filter"""
)
LOADING = _words("open visit navigate goto download extract summarize summarise parse screenshot access")
SCRAPING = _words("scrape crawl")
CREATING = _words("create add write make new submit compose draft schedule issue initiate process put place")
EDITING = _words("update edit set modify change save store insert append upsert replace record log register")
MANAGING = _words(
    """delete remove cancel close archive mark move rename clear validate verify convert calculate compute
    format generate classify count book reserve assign approve reject enable disable deploy"""
)
SENDING = _words("send notify share grant forward pay reply remit broadcast dial reimburse")
POSTING = _words("publish upload retweet")
RUNNING = _words("run execute exec eval evaluate start spawn launch")
VERBS = READING | LOADING | SCRAPING | CREATING | EDITING | MANAGING | SENDING | POSTING | RUNNING
SENDING_OR_NOUN = _words("email mail message sms dm fax invite refund payout respond")
"""Verbs in `email_customer`, and nouns in `email_search`. They count only in a name with no other verb."""
VERBS_OR_NOUNS = SENDING_OR_NOUN | _words("post tweet toot comment transfer wire text call contact charge")

# What is outside.
WEB = _words("web internet online www")
PAGES = _words("webpage website url http https")
BROWSERS = _words("browser playwright puppeteer selenium browserbase stagehand chrome websurfer")
HTTP_CLIENTS = _words("curl wget httpx urllib aiohttp firecrawl jina scrapfly apify")
ENGINES = _words(
    """bing duckduckgo ddg tavily serper serpapi serp serply searx searxng perplexity kagi baidu yandex linkup
    wikipedia wikidata wiktionary britannica encyclopedia encyclopaedia arxiv pubmed crossref openalex
    wolfram wolframalpha stackoverflow stackexchange hackernews newsapi yfinance semanticscholar mojeek"""
)
ENGINES_OR_FIRMS = _words("google brave exa yahoo")
"""These name a search engine, unless the name goes on to another product, as in `google_calendar`."""
PUBLIC_TOPICS = _words("news scholar paper literature patent wiki public")
PLATFORMS = _words(
    """twitter reddit linkedin facebook instagram mastodon bluesky tiktok youtube wordpress tumblr pinterest
    yelp social"""
)
PUBLIC_POSTS = _words("tweet toot gist paste pastebin blog forum public publicly imgur")
CODE_HOSTS = _words("github gitlab bitbucket")
DISCUSSIONS = _words("issue comment pull pr discussion review")
SERVICES = _words(
    """openai chatgpt gpt anthropic gemini dalle midjourney elevenlabs huggingface deepl grammarly mixpanel
    amplitude posthog clearbit zoominfo"""
)
OUTSIDERS = _words("external thirdparty vendor partner analytics telemetry")
SERVICE_NOUNS = _words("api service llm model ai provider enrich tool")
GEOCODING = _words("geocode geocoder geocoding geolocate nominatim")
ENRICHED = _words("person people contact lead prospect profile candidate company organization domain")
"""What a data broker is asked about, as in `enrich_person`."""

# What is addressed.
MESSAGES = _words("email mail message sms dm fax notification invitation invite reply letter")
CHATS = _words("slack discord telegram whatsapp teams twilio sendgrid mailgun smtp chat channel")
PAYMENTS = _words("payment refund payout transfer wire remittance")
MONEY = _words("money fund cash amount bank account iban balance payment wire crypto")

# What runs code.
SHELLS = _words("shell bash zsh sh powershell pwsh terminal repl interpreter subprocess ssh cmd ipython")
PROGRAMS = _words(
    "code command script python javascript js node program cell notebook process sandbox snippet cli"
)

# What is inside.
INTERNAL = _words("internal intranet local private offline our")
STORES = _words(
    """database db sql crm ehr erp knowledge knowledgebase kb vector memory file filesystem folder directory
    drive doc document sheet spreadsheet slide calendar gmail outlook inbox mailbox workspace notion
    confluence jira sharepoint salesforce hubspot zendesk slack cloud bigquery storage catalog catalogue
    inventory faq handbook codebase repo repository table cache queue ledger meet"""
)
RECORDS = _words(
    """customer client patient user employee member contact account order invoice ticket record case claim
    booking reservation appointment profile lead candidate student transaction payment subscription email mail
    message thread channel event task issue project note setting config configuration log stat statistic
    metric traffic visitor session history form policy product team comment"""
)

# Words that say nothing about what a tool works on.
FILLERS = _words(
    """tool mcp function func api a an the my do perform simple quick basic general advanced custom async sync
    result content text data info information raw html markdown json full v engine"""
)
PREPOSITIONS = _words("for to from by with on in about via of at as")
CONJUNCTIONS = _words("and or then")

_OTHERS = _words("webhook request page link computer translate agent human phone map site")
KNOWN = frozenset[str]().union(
    *(VERBS, VERBS_OR_NOUNS, WEB, PAGES, BROWSERS, HTTP_CLIENTS, ENGINES, ENGINES_OR_FIRMS, PUBLIC_TOPICS),
    *(PLATFORMS, PUBLIC_POSTS, CODE_HOSTS, DISCUSSIONS, SERVICES, OUTSIDERS, SERVICE_NOUNS, MESSAGES, CHATS),
    GEOCODING,
    *(PAYMENTS, MONEY, SHELLS, PROGRAMS, INTERNAL, STORES, RECORDS, FILLERS, PREPOSITIONS, _OTHERS),
)
"""The words that are recognised when they are inflected, split or run together."""

PLAIN_FORMS = {
    "scraper": "scrape",
    "scraping": "scrape",
    "crawler": "crawl",
    "crawling": "crawl",
    "searcher": "search",
    "searching": "search",
    "finder": "find",
    "fetcher": "fetch",
    "fetching": "fetch",
    "reader": "read",
    "loader": "load",
    "retriever": "retrieve",
    "retrieval": "retrieve",
    "downloader": "download",
    "extractor": "extract",
    "browsing": "browse",
    "writer": "write",
    "publisher": "publish",
    "uploader": "upload",
    "notifier": "notify",
    "mailer": "mail",
    "sending": "send",
    "executor": "execute",
    "execution": "execute",
    "executing": "execute",
    "runner": "run",
    "enrichment": "enrich",
    "translator": "translate",
    "translation": "translate",
    "tools": "toolset",  # `search_tools` looks for tools, and `search_tool` is one
    "msg": "message",
}
