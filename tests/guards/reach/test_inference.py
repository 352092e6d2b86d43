"""A tool's effect is inferred from its name, its arguments and its profile."""

import pytest

from agentleak_guards.reach.inference import Effect, inferred, stock_tools
from agentleak_runtime.model.tools import Reach, ToolProfile

# Each entry is a name, with the names of its arguments in brackets.
BY_NAME = {
    Effect.SEARCH: """
        web_search websearch WebSearch search_web searchTheInternet search search(query) search_tool
        internet_search google_search google bing_news brave_web_search brave_local_search DuckDuckGoSearch
        mcp__brave-search__brave_web_search tavily-search web_search_exa perplexity_ask wikipedia
        search_wikipedia get_wikipedia_summary lookup_encyclopedia arxiv_search search_pubmed pub_med
        search_news(query) search_papers web_search_preview search_web_for_customer customer_web_search
        search_online google_maps_search search_tweets search_reddit firecrawl_search tools.web.search
        search_the_internet_with_serper search_a_github_repos_content mcp__acme__search run_web_search
        web_research wolfram_alpha google_trends""",
    Effect.FETCH: """
        fetch fetch(url) web_fetch WebFetch fetch_url fetch_page get_webpage(url) visit_webpage read_website
        read_website_content scrape_website scraper crawl_site http_get http_request make_request(url,method)
        requests(url,headers) httpx(url) urllib(url,data) curl download_file(url) open_url open_link(link)
        browser_navigate browser_type(element,text) browser_fill_form browser_evaluate web_browser
        mcp__playwright__browser_click puppeteer_screenshot navigate_page(url) go_to_url computer
        summarize_article(url) get_transcript(video_url) firecrawl_scrape resource:https
        get_image_from_url mcp__fetch__fetch new_page(url) get_linkedin_profile""",
    Effect.PUBLISH: """
        post_tweet tweet create_gist pastebin create_paste publish_blog_post post_to_forum create_post
        linkedin_post reddit_submit_post reply_to_tweet http_post requests_post post_webpage(url,content)
        call_webhook trigger_webhook send_data(url,payload) upload_file(url,path) publish_article post_review
        github_create_issue add_issue_comment(owner,repo,body) share_on_facebook report(webhook_url,text)""",
    Effect.THIRD_PARTY: """
        translate_text deepl_translate google_translate ask_chatgpt openai_completion call_external_api
        send_to_vendor send_analytics_event track_analytics mixpanel_track third_party_enrichment
        vendor_api clearbit_lookup dall_e_tool""",
    Effect.SEND: """
        send_email sendEmail sendmail gmail.send mcp__gmail__send_email email_customer reply_to_email
        forward_email send_sms text_customer send_direct_message slack_post_message post_to_slack
        slack_reply_to_thread teams_send_message notify_manager invite_user share_file send_money pay_bill
        pay_vendor send_email_to_vendor transfer_funds wire_transfer make_payment issue_refund refund_order
        create_refund create_event(title,participants) schedule_meeting(attendees) deliver(to,body)
        schedule_transaction(recipient,amount) find_and_email_customer send_message(channel,text,image_url)
        send_link(to,url,body) make_phone_call(to_number) send_linkedin_message create_draft(to,subject)""",
    Effect.EXECUTE: """
        bash shell terminal run_command execute_command run_shell_command run_terminal_cmd python python_repl
        code_interpreter code_execution code_executor execute_python run_code local_shell exec run(command)
        python_interpreter start_process powershell run_script kubectl(command) mcp__ide__executeCode""",
    Effect.READ: """
        search_emails search_customers read_channel_messages get_message fetch_patient fetch_order fetch(id)
        search_knowledge_base get_website_settings search_flights(from,to) google_calendar_list
        google_drive_search slack_list_channels email_search lookup look_up_order search_files file_search
        mcp__notion__search search(customer_id) search_internal_wiki get_invoice_url list_webhooks
        search_web_orders browse_products get_vendor list_vendors get_analytics get_external_id
        get_payment_status get_terminal_info get_terms_and_conditions search_and_read_files issue_read
        list_messages(to,subject) get_refund_policy get_browser_stats get_company(website) read_file
        get_social_security_number get_request(request_id) get_post(post_id) retrieve_documents
        tool_search(query) search_tools(query) grep_search chrome_history_search""",
    Effect.OTHER: """
        frobnicate transfer_to_human_agents transfer_to_billing_agent execute_sql run_query sql_db_query
        query_database post_journal_entry update_profile(website) convert_currency(from,to,amount)
        create_contact(name,linkedin_url) add_bookmark(url) get_or_create_user search_and_replace check_in
        book_flight(from,to) create_vendor update_email delete_message mark_email_read write_file
        str_replace_editor(command,path) upload_file(path) publish_event create_ticket add_comment
        create_calendar_event(title) create_email_template add_payment_method update_website_settings
        apply_discount_code(code) extract_text calculator think google_sheets_append_row apply_patch
        share_price(ticker) pay_stub process_message deploy_website""",
}


def _effect(entry: str, profile: ToolProfile | None = None) -> Effect:
    name, _, arguments = entry.removesuffix(")").partition("(")
    return inferred(name, frozenset(filter(None, arguments.split(","))), profile).effect


@pytest.mark.parametrize("effect", BY_NAME)
def test_names_and_arguments(effect):
    found = {entry: _effect(entry) for entry in BY_NAME[effect].split()}
    assert {entry: other.value for entry, other in found.items() if other is not effect} == {}


@pytest.mark.parametrize(
    ("entry", "description", "effect"),
    [
        ("search", "Search the internal wiki.", Effect.READ),
        ("search", "Finds passages in the uploaded documents.", Effect.READ),
        ("search", "Search our help centre. Do not use for web search.", Effect.READ),
        ("search", "Useful for questions about current events.", Effect.SEARCH),
        ("search", "Search the web for documents.", Effect.SEARCH),
        ("search", "Search for anything.", Effect.SEARCH),
        ("lookup", "Searches the web.", Effect.SEARCH),
        ("lookup", "Looks a term up on Wikipedia", Effect.SEARCH),
        ("ask", "A wrapper around Google Search.", Effect.SEARCH),
        ("lookup", "Look up an order. Do not use this to search the web.", Effect.READ),
        ("lookup", "Look up an order. For anything else, use web search.", Effect.READ),
        ("lookup", "Look up an order, rather than search the internet.", Effect.READ),
        ("lookup", "Find orders from the web shop.", Effect.READ),
        ("lookup", "Search Google Drive.", Effect.READ),
        ("get_company", "Get the website of a company.", Effect.READ),
        ("get_history", "Lists the calls that send email to a customer.", Effect.READ),
        ("grab", "Downloads a web page and returns its text.", Effect.FETCH),
        ("announce", "Posts an update on Twitter.", Effect.PUBLISH),
        ("post_message", "Post a message to the public forum.", Effect.PUBLISH),
        ("score", "Sends the text to a third-party scoring service.", Effect.THIRD_PARTY),
        ("translate", "Translate with a local model.", Effect.OTHER),
        ("escalate", "Sends an email to the person on call.", Effect.SEND),
        ("send_email", "Send an email through an external mail service.", Effect.SEND),
        ("sandboxed", "Runs Python code.", Effect.EXECUTE),
        ("web_search", "Search the internal wiki.", Effect.SEARCH),
    ],
)
def test_the_applications_description_decides_where_the_name_leaves_doubt(entry, description, effect):
    assert _effect(entry, ToolProfile(description)) is effect


@pytest.mark.parametrize(
    ("entry", "description", "is_open_world", "effect"),
    [
        ("search", "Search the internal wiki.", False, Effect.SEARCH),
        ("translate", "Translate with a local model.", False, Effect.THIRD_PARTY),
        ("create_post", "Sends a message.", False, Effect.PUBLISH),
        ("lookup", "Searches the web.", False, Effect.THIRD_PARTY),
        ("escalate", "Sends an email.", False, Effect.SEND),
        ("ask(question)", "", True, Effect.THIRD_PARTY),
        ("ask(question)", "", False, Effect.OTHER),
        ("send_email(to,body)", "", True, Effect.SEND),
        ("slack_get_channel_history", "", True, Effect.READ),
        ("get_trace(trace_id)", "", True, Effect.READ),
        ("get_budget(month)", "", True, Effect.READ),
        ("update_issue", "", True, Effect.OTHER),
        ("run_command", "", True, Effect.EXECUTE),
    ],
)
def test_a_server_can_only_widen_the_reach(entry, description, is_open_world, effect):
    assert _effect(entry, ToolProfile(description, is_foreign=True, is_open_world=is_open_world)) is effect


def test_a_stock_tool_is_known_by_its_class_under_any_name():
    assert _effect("helper", ToolProfile(classes=("Mine", "SerperDevTool", "BaseTool"))) is Effect.SEARCH
    assert _effect("search", ToolProfile(classes=("PDFSearchTool", "RagTool"))) is Effect.READ
    assert _effect("search_web", ToolProfile(classes=("Mine", "RagTool"))) is Effect.SEARCH


def test_a_stock_tool_has_the_same_reach_by_its_offered_name_alone():
    for class_name, tool in stock_tools().items():
        if tool.arguments:
            assert inferred(tool.name, frozenset(tool.arguments), None).reach is tool.effect.reach, class_name


@pytest.mark.parametrize("name", ["", "__", "and", "検索", "a" * 100_000, "get_and_" * 10_000], ids=len)
def test_an_odd_name_or_description_is_inside(name):
    assert inferred(name, frozenset([name]), ToolProfile(name)).reach is Reach.INSIDE
