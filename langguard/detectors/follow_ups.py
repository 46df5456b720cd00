"""Tell from its wording whether a message stands alone, in English and Chinese."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["new", "follow_up", "rework", "courtesy"]
"""A `rework` asks for the last answer in another form. It and a `courtesy` need no search."""

_LONGEST = 300
"""A longer message carries its own context, and an earlier one lends only this much."""


def _any_of(english: str, chinese: str) -> str:
    """Patterns parted by spaces, in which `_` is a space. English ones match whole words."""
    words = "|".join(sorted(english.split(), key=len, reverse=True)).replace("_", " ")
    return rf"(?:\b(?:{words})\b|{'|'.join(sorted(chinese.split(), key=len, reverse=True))})"


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)  # so that a Chinese character ends an English word


_GRAMMAR = _any_of(
    """a an the i me my we us our you your it its they them their he him his she her this that these
    those there here one ones is are was were be been being am do does did done have has had can
    could will would shall should may might must not no and or but so then if when whether what
    which who whom whose why how where of to in into on at by for from with without about as than up
    out off over any some all each both other another else more most less much many very too also
    just only really still again now please pls bit little lot like get got give show tell say said
    make put use used using need needs want know let see go try keep way thing things such exactly s
    t m d ll re ve don didn doesn isn aren won""",
    r"""为什么 什么 怎么样 怎么办 怎么 怎样 如何 多少 多久 多长 哪些 哪里 哪个 请问 是否 能否 可以
    应该 需要 一下 一点 一些 告诉 知道 还有 其他 其它 别的 具体 一般 大概 如果 要是 的话 刚才 上面
    以上 麻烦 稍微 非常 [我你您他她它]们? [这那][个些样种么里]?
    [的地得了吗呢吧啊呀哦啦嘛是有和在几请能会要想再更还也都就才很太不没给帮把用说讲做点些个成为啥]""",
)
_COURTESY = _any_of(
    """thanks? a_(?:bunch|million|ton) what_i_(?:needed|wanted|was_looking_for) thx ty cheers
    ok(?:ay)? k alright right great good nice cool perfect awesome excellent wonderful brilliant
    fine got_it i_see understood noted makes_sense helpful helps (?:the|your)_help helped
    appreciated? (?:that|it)_work(?:s|ed) solved did_the_trick fixed (?:good)?bye see_you hi hello
    hey good_(?:morning|afternoon|evening|night|day) yes yeah yep sure nope ^no(?=[.!?]*$) no(?=,)
    never_?mind that's_(?:all|it) wow oh ah hm+ lol interesting sorry""",
    """谢谢 多谢 感谢 谢了 谢啦 辛苦 好的 好吧 好嘞 很好 太好了 ^好(?![\u4e00-\u9fff])
    ^行(?![\u4e00-\u9fff]) [你您]好 嗯+ 哈哈+ 明白了? 懂了 知道了 了解了 清楚了 收到 再见 拜拜 不错
    [太真很]棒 是的 对的 没事了? 不用了 算了 没有?问题了? (?:问题)?解决了 有帮助
    [你您]的(?:帮助|回答|解答) 原来如此 抱歉""",
)
_REWORK = _any_of(
    r"""short(?:er|en|ly)? brief(?:er|ly)? concise(?:ly)? simpl(?:er?|y|ify) plain(?:er|ly)?
    clear(?:er|ly) clarify condense rephrase reword rewrite paraphrase jargon verbose repeat recap
    summar(?:y|i[sz]e) sum translate tl;?dr eli5 too_(?:long|technical|complicated|wordy)
    (?:in)?formal(?:ly)? bullets? (?:as|in|into|it)_a_(?:\w+_)?(?:table|list|paragraph|nutshell)
    step_by_step (?:\d+|one|two|three|a|fewer|other|own)_(?:sentence|word|line)s?
    like_i(?:'m|_am)_(?:five|\d+)
    (?:in|into|to)_(?:english|chinese|french|german|spanish|japanese|korean|italian|portuguese)
    (?:say|explain|try|come)_(?:that_|it_|this_)?again explain_(?:that|this|it) you_(?:mean|sure)
    (?:n't|not)_(?:understand|get_it|follow) (?:don|didn)'t_(?:understand|get|follow)
    (?:your|which|what)_(?:sources?|page) ^sources?(?=[.!?]*$)
    did_(?:i|you)_(?:just_)?(?:ask|say|get|find) my_(?:first|last|previous)_question""",
    """简短 简单 简洁 精简 简化 简要 缩短 短一?[点些] 太长 太复杂 [啰罗]嗦 通俗 大白话 总结 概括
    归纳 翻译 [英中日法德韩][文语] 换[个种一]+说法 换句话 重新说 重复 重写 改写 再说一[遍次] 再解释
    [一两三]句话 [一二三四五十百0-9]+个?字 表格 列表 要点 分点 [没不][看听太]?(?:懂|明白) [看听]不懂
    什么意思 确定吗 真的吗 出处 哪一?页 [我你]刚才(?:问|说)""",
)
_ABOUT_THE_ANSWER = _any_of(
    r"""tone cut skip drop answer response reply explanation explain version terms words? sentences?
    points? language english above last previous first write format turn down long under \d+ two
    three five quite""",
    r"别 回答 答案 解释 内容 整理 列出 形式 以内 语言 话 遍 写 列 改 \d+",
)
# What can be asked of any subject, so that a question with nothing else names none.
_ASPECT = _any_of(
    r"""defaults? examples? samples? code snippet details? elaborate explain expand continue further
    next options? alternatives? differen(?:ces?|t) limits? limitations? max(?:imum)? min(?:imum)?
    values? units? costs? long often soon takes? happens? means? works? reasons? steps? exceptions?
    errors? raised? thrown? fails? downsides? drawbacks? gotchas?
    (?:year|month|week|day|hour|minute)s? benefits? risks? pros cons deadline syntax (?:dis|en)able
    turn switch change set configure install apply increase decrease remove fix check required
    necessary possible allowed recommended safe better best first second third last types? kinds?
    parameters? arguments? eligible approves? contact after before""",
    r"""默认值? 举个?例子? 例子 示例 代码 详细 细节 展开 继续 然后 接下来 下一步 之后 区别 限制 上限
    最[大小多少长好] 单位 钱 时间 时候 一?个?[年月周] 小时 开 天 原因 步骤 例外 异常 报错 抛出 失败
    [优缺]点 好处 风险 条件 要求 材料 关闭 关掉 禁用 开启 启用 修改 设置 配置 安装 申请 办理 参数
    方法 办法 注意 找?谁 发生 解释 第[一二三][个种步点条]?""",
)
_NEW_SUBJECT = _compiled(
    _any_of(
        """(?:new|different|another|separate|next|other)_(?:topic|subject) unrelated by_the_way btw
        (?:new|different|separate)_question moving_on changing_(?:the_)?(?:topic|subject)s?""",
        "换一?个(?:话题|问题) 另一个话题 顺便问 题外话",
    )
)
_OPENING = _compiled(rf"(?:{_COURTESY}(?: you)?(?: a lot| (?:so|very) much)?[\s,.!，。！]+)*")
_LINK = _compiled(r"(?:(?:and|but|or|so|then|also|now)\b[\s,]*|那么?(?![个些样种里])|还有|但是?)+")
_FRAGMENT = _compiled(
    r"(?:(?:what|how) about|what if|same|even|only|if|with|without|for|in|on|at|per|via|using|from"
    r"|during|after|before|over|under)\b|如果|要是|假如|换成"
    r"|.*(?:呢|的话(?:怎么办)?)[?？。 ]*$|\w+ (?:at|by|per) \w+\?$"
)
_QUESTION = _compiled(
    r"\b(?:(?:how|what)(?! about| if)|why|where|which|who|when (?:is|are|do|does|can|will)"
    r"|(?:can|do|should|could) (?:i|we|you)|tell me|explain)\b"
    r"|^(?:is|are|do|does|can|will|i)\b|什么|怎[么样](?![办样])|如何|多[少久]|哪|几|吗|是否|谁"
)
_POINTER = _compiled(
    _any_of(
        r"""it its they them their theirs he him his she her this that these those the_same
        the_(?:former|latter|above|other) (?:which|other|first|second|last|than|another)_ones?
        (?:one|there|then|too|instead|as_well|either|else|otherwise)(?=[.!?]*$)""",
        """(?<![其吉])[它他她] [这那](?:[个些样种里项条款]|么做) 这 (?<![应活])该(?![怎如不]) 其中
        (?<![因如])此(?!外) 上述 上面 刚才 前者 后者 一样 同样
        也(?:可以|能|行|适用|是|要|有|支持)""",
    )
)
# Pronouns that stand for nothing, or for what is always there.
_IDLE = _compiled(
    r"\bit(?:'s| is| be)? (?:\w+ ){1,2}(?:to|that|if|when|for \w+ to) (?=\w+ \w)(?<!work when )"
    r"(?<!work if )|\bit possible\b"
    r"|\b(?:this|these) (?:library|package|project|product|app|tool|company|doc\w*|manual|year"
    r"|month|week\w*|quarter|morning|evening|days|\w+day)\b"
    r"|这个?(?:月|星期|周|季度|库|项目|产品|软件|公司)|这[份些]文档"
)
_CLAUSE_END = _compiled(r"[,.;:?!]\s|[，。；：？！]|\b(?:and|but|so|if|when|because)\b")
_RELATIVE = _compiled(r"\b(?:an?|the|any|all|\w+s) (?:[\w-]+ ){0,2}?(?!does|is|was)[\w-]+ that\b")
_NO_SUBJECT = _compiled(f"{_COURTESY}|{_ASPECT}|{_GRAMMAR}")
_NOT_A_REQUEST = _compiled(f"{_REWORK}|{_COURTESY}|{_ABOUT_THE_ANSWER}|{_GRAMMAR}")
_ONLY_POLITE = _compiled(f"{_COURTESY}|{_GRAMMAR}")
_HOW_TO = _compiled(r"\b(?:how (?:do|can|to)|(?:can|should) (?:i|we) (?!get|have))|怎么|如何")
_IS_REWORK, _IS_COURTESY = _compiled(_REWORK), _compiled(_COURTESY)
_WORD = re.compile(r"[^\W_]")


def kind_of(message: str) -> Kind:
    """How `message` stands to the conversation before it."""
    if len(message) > _LONGEST:
        return "new"
    text = " ".join(message.lower().replace("’", "'").split())
    if _IS_REWORK.search(text) and not (_HOW_TO.search(text) or _says_more(text, _NOT_A_REQUEST)):
        return "rework"
    rest = text[_end_of(_OPENING, text) :]
    asks = rest.endswith(("?", "？")) or _QUESTION.search(rest.removeprefix("i "))
    polite = _IS_COURTESY.search(text) and not (asks or _says_more(text, _ONLY_POLITE))
    if polite or not _WORD.search(text):
        return "courtesy"
    return "follow_up" if not _NEW_SUBJECT.search(text) and _leans(rest) else "new"


def may_need_no_search(message: str) -> bool:
    """A looser test than `kind_of`, for a message whose search has found nothing."""
    text = message[:_LONGEST].lower()
    is_remark = _IS_COURTESY.search(text) and not re.search(f"[?？]|{_QUESTION.pattern}", text)
    return bool(is_remark or _IS_REWORK.search(text)) or kind_of(message) == "follow_up"


def search_text(messages: Sequence[str]) -> str:
    """What to search for, given the user's messages so far.

    A follow-up comes after the question that opened its subject. A message that needs no search
    gives what the one before it gave.
    """
    asked: list[str] = []
    for index, message in enumerate(reversed(messages), 1):
        kind = "new" if index == len(messages) else kind_of(message)
        if kind == "new":
            return "\n".join([message[-_LONGEST:] if asked else message, *reversed(asked)])
        # A pronoun may stand for something that the last follow-up brought in.
        wanted = not asked or (len(asked) == 1 and _points_back(asked[0].lower()))
        asked += [message] * (kind == "follow_up" and wanted)
    return ""


def _leans(text: str) -> bool:
    """Whether `text` makes no sense without what was said before."""
    if not _says_more(text, _NO_SUBJECT) or _points_back(text):
        return True
    link = _end_of(_LINK, text)
    is_fragment = link or _FRAGMENT.match(text)
    return bool(is_fragment) and not _QUESTION.search(text[link:])


def _points_back(text: str) -> bool:
    """Whether a pronoun comes before the message has named anything that it could stand for."""
    for clause in _CLAUSE_END.split(_IDLE.sub(" ", text)):
        if _POINTER.search(_RELATIVE.sub("x", clause)):
            return True
        if _says_more(clause, _NO_SUBJECT):
            break
    return False


def _says_more(text: str, known: re.Pattern[str]) -> bool:
    return bool(_WORD.search(known.sub(" ", text)))


def _end_of(pattern: re.Pattern[str], text: str) -> int:
    return match.end() if (match := pattern.match(text)) else 0
