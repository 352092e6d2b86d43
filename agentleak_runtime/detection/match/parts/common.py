"""The words that tell nothing as part of a name or a street."""

NAMES = frozenset(
    """
    alexa allen amber austin bobby claude daisy dean eugene howard jake jerry jimmy johnny jordan josh larry
    rick robin ruby

    adams anderson bailey barnes bennett campbell carter chang chavez clark clarke collins cooper cruz
    davies davis diaz edwards evans fernandez flores ford garcia gomez gonzalez gupta gutierrez hamilton
    harris harrison hernandez huang hughes jackson jenkins johnson jones kennedy khan kumar lewis lopez
    marshall martinez mendoza miller mitchell moore morgan morris murphy murray myers nelson nguyen ortiz
    parker patel perez perry peterson phillips powell ramirez ramos reyes richardson rivera roberts robinson
    rodriguez rogers ross ruiz sanchez sanders santos sharma silva singh smith stewart sullivan taylor
    thompson torres turner wang watson williams wilson wong wright yang zhang

    angel archer baker banks barber berry bishop brewer brook brooks bush butcher butler carpenter cherry
    clay coleman crystal dawn diamond eagle fields fisher fox frost gardener gardner ginger harper hazel
    honey hunter iris jade jasmine knight lamb lemon maple mason meadow mills olive page painter pearl
    pepper piper pope porter potter prince reed rosemary sage salmon shepherd singer swift tailor violet
    walker weaver wells willow wolf

    america berlin boston brooklyn chelsea china cleveland dakota dallas denver england florence france
    french georgia german holland houston india ireland israel kent lincoln london madison milan montana
    orlando paris phoenix santiago savannah sydney virginia washington york
    """.split()
)
"""Names that so many people, places or things have that one alone points to nobody, beside `GIVEN_NAMES`."""

UNSPACED_NAMES = frozenset(
    """
    佐藤 鈴木 高橋 田中 伊藤 渡辺 山本 中村 小林 加藤 吉田 山田 山口 松本 井上 木村 清水 太郎
    花子 一郎 大阪 千葉 福島 建国 建军 建华 建设 国庆 文明 光明 和平 小明 中华 海洋 成功 胜利
    健康 未来 希望
    """.split()
)

STREETS = frozenset(
    """
    main high park church station market mill broad wall oxford victoria king queen bridge school state
    water first second third fourth fifth broadway hauptstr bahnhofstr
    """.split()
)
"""Most towns have a street of each of these names."""
