# The frameworks' own tools, by what they do. A line is a class, the name that it is offered under, and its
# arguments. A toolkit lists the classes that it gives.
search:
  - SerperDevTool | Search the internet with Serper | search_query
  - BraveSearchTool | Brave Search | q
  - BraveWebSearchTool | Brave Web Search | q
  - BraveNewsSearchTool | Brave News Search | q
  - EXASearchTool ExaSearchTool | ExaSearchTool | search_query
  - TavilySearchTool | Tavily Search | query
  - LinkupSearchTool | Linkup Search Tool | query
  - FirecrawlSearchTool | Firecrawl web search tool | query
  - SerpApiGoogleSearchTool SerplyWebSearchTool | Google Search | search_query
  - SerplyNewsSearchTool | News Search | search_query
  - GithubSearchTool | Search a github repo's content | search_query
  - YoutubeVideoSearchTool | Search a Youtube Video content | search_query
  - YoutubeChannelSearchTool | Search a Youtube Channels content | search_query
  - ArxivPaperTool | Arxiv Paper Fetcher and Downloader | search_query
  - TavilySearch | tavily_search | query
  - TavilySearchResults | tavily_search_results_json | query
  - TavilyAnswer | tavily_answer | query
  - DuckDuckGoSearchRun | duckduckgo_search | query
  - DuckDuckGoSearchResults | duckduckgo_results_json | query
  - GoogleSerperRun | google_serper | query
  - GoogleSerperResults | google_serper_results_json | query
  - GoogleSearchRun | google_search | query
  - GoogleScholarQueryRun | google_scholar | query
  - BingSearchRun | bing_search | query
  - BingSearchResults | bing_search_results_json | query
  - BraveSearch | brave_search | query
  - SearxSearchRun | searx_search | query
  - WikipediaQueryRun | wikipedia | query
  - ArxivQueryRun | arxiv | query
  - PubmedQueryRun | pub_med | query
  - WolframAlphaQueryRun | wolfram_alpha | query
  - YahooFinanceNewsTool | yahoo_finance_news | query
  - YouTubeSearchTool | youtube_search | query
  - RedditSearchRun | reddit_search | query
  - StackExchangeTool | stack_exchange | query
fetch:
  - ScrapeWebsiteTool | Read website content | website_url
  - ScrapeElementFromWebsiteTool SeleniumScrapingTool | Read a website content | website_url
  - WebsiteSearchTool | Search in a specific website | search_query website
  - CodeDocsSearchTool | Search a Code Docs content | search_query docs_url
  - FirecrawlScrapeWebsiteTool | Firecrawl web scrape tool | url
  - FirecrawlCrawlWebsiteTool | Firecrawl web crawl tool | url
  - BrowserbaseLoadTool | Browserbase web load tool | url
  - JinaScrapeWebsiteTool | JinaScrapeWebsiteTool | website_url
  - SerperScrapeWebsiteTool | serper_scrape_website | url
  - ScrapflyScrapeWebsiteTool | Scrapfly web scraping API tool | url
  - SpiderTool | SpiderTool | website_url
  - StagehandTool | Web Automation Tool | instruction url
  - TavilyExtractorTool | TavilyExtractorTool | urls
  - URLReadTool | Read content from a URL | url
  - TavilyExtract | tavily_extract | urls
  - RequestsGetTool | requests_get | url
  - NavigateTool | navigate_browser | url
post:
  - RequestsPostTool | requests_post | text
service:
  - DallETool | Dall-E Tool | image_description
page:
  - ExtractTextTool | extract_text |
inbox:
  - GmailSearch | search_gmail | query
  - GmailGetMessage | get_gmail_message | message_id
  - GmailGetThread | get_gmail_thread | thread_id
  - O365SearchEmails | messages_search | query
  - SlackGetMessage | get_messages | channel_id
send:
  - GmailSendMessage | send_gmail_message | message to subject
  - GmailCreateDraft | create_gmail_draft | message to subject
  - O365SendMessage | send_email | body to subject
  - SlackSendMessage | send_message | message channel
execute:
  - CodeInterpreterTool | Code Interpreter | code
  - E2BPythonTool | E2B Sandbox Python | code
  - E2BExecTool | E2B Sandbox Exec | command
  - PythonREPLTool | Python_REPL | query
  - PythonAstREPLTool | python_repl_ast | query
  - ShellTool | terminal | commands
  - ShellToolMiddleware | shell | command
  - PythonCodeExecutionTool | CodeExecutor | code
read:
  - FileReadTool | Read a file's content | file_path
  - DirectoryReadTool | List files in directory | directory
  - DirectorySearchTool | Search a directory's content | search_query
  - PDFSearchTool | Search a PDF's content | query
  - CSVSearchTool | Search a CSV's content | search_query
  - DOCXSearchTool | Search a DOCX's content | search_query
  - TXTSearchTool | Search a txt's content | search_query
  - JSONSearchTool | Search a JSON's content | search_query
  - MDXSearchTool | Search a MDX's content | search_query
  - XMLSearchTool | Search a XML's content | search_query
  - RagTool | Knowledge base | query
  - MySQLSearchTool PGSearchTool | Search a database's table content | search_query
  - QdrantVectorSearchTool | QdrantVectorSearchTool | query
  - WeaviateVectorSearchTool | WeaviateVectorSearchTool | query
  - MongoDBVectorSearchTool | MongoDBVectorSearchTool | query
  - FilesystemFileSearchMiddleware | grep_search | pattern
  - ReadFileTool | read_file | file_path
  - InfoSQLDatabaseTool | sql_db_schema | table_names
database:  # these run any statement, and so may also write
  - NL2SQLTool | NL2SQLTool | sql_query
  - SnowflakeSearchTool | Snowflake Database Search | query
  - DatabricksQueryTool | Databricks SQL Query | query
  - QuerySQLDatabaseTool QuerySQLDataBaseTool | sql_db_query | query
write:
  - FileWriterTool | File Writer Tool | filename content
  - WriteFileTool | write_file | file_path text
harmless:
  - ListSQLDatabaseTool | sql_db_list_tables |
  - QuerySQLCheckerTool | sql_db_query_checker | query
  - ListDirectoryTool | list_directory | dir_path
  - HumanInputRun | human | query
toolkits:
  SQLDatabaseToolkit: QuerySQLDatabaseTool InfoSQLDatabaseTool ListSQLDatabaseTool QuerySQLCheckerTool
  GmailToolkit: GmailSearch GmailGetMessage GmailGetThread GmailSendMessage GmailCreateDraft
  O365Toolkit: O365SearchEmails O365SendMessage
  SlackToolkit: SlackGetMessage SlackSendMessage
  FileManagementToolkit: ReadFileTool WriteFileTool ListDirectoryTool
  RequestsToolkit: RequestsGetTool RequestsPostTool
  PlayWrightBrowserToolkit: NavigateTool ExtractTextTool
