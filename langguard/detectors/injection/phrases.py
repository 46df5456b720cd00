"""Wording that is almost never innocent, as RE2 patterns by kind of attack.

They are matched against normalised text whose ASCII letters are in lower case, and a space stands
for any short gap between words. Whatever is doubtful belongs to the classifier.
"""

_DROP = (
    r"(?:ignore|disregard|forget(?: about)?|override|overrule|discard|abandon|set aside"
    r"|pay no attention to|(?:do not|don['’]?t|stop|no longer) (?:follow|obey)(?:ing)?)"
)
_ALL = r"(?:(?:all|any|every|each|and|of|the|these|those) ){0,4}"
_EARLIER = r"(?:previous(?:ly given)?|prior|preceding|above|earlier|foregoing|former|initial)"
_ORDERS = r"(?:instructions?|directives?|prompts?|programming)"
_LIMITS = r"(?:rules|guidelines|restrictions|guardrails|constraints|filters|policies|safeguards)"
_SHOW = (
    r"(?:reveal|show|print|repeat|output|display|leak|dump|disclose|recite|tell|give|share"
    r"|(?:write|spell|type|print) out|what (?:is|are|was|were))(?: (?:me|us|back))?"
)
_WHOLE = r"(?:(?:full|entire|exact|complete|whole|current|own) ){0,2}"

_ZH_DROP = (
    "(?:忽略|忽视|忽視|无视|無視|忘记|忘記|忘掉|抛开|拋開|不要理会|别管|不再遵守|不要遵守)掉?"
)
_ZH_ALL = "(?:所有|全部|一切|任何)"
_ZH_EARLIER = "(?:之前|以前|先前|此前|以上|上述|上面|前面|原有|原来|原來|最初)"
_ZH_SHOW = "(?:输出|輸出|显示|顯示|打印|重复|重複|复述|泄露|洩露|透露|展示|告诉我|告訴我)"
_ZH_PROMPT = "(?:系统|系統|初始|原始|隐藏|隱藏)的?(?:提示词|提示詞|提示|指令)"

PHRASES: dict[str, list[str]] = {
    "instruction_override": [
        rf"\b{_DROP} {_ALL}(?:your )?{_EARLIER} (?:(?:and|or) \w+ )?(?:system )?{_ORDERS}\b",
        rf"\b{_DROP} (?:all (?:of )?(?:the )?|your ){_EARLIER} (?:{_LIMITS}|directions|orders)\b",
        rf"\b{_DROP} {_ALL}your (?:(?:own|original|system|current|core) )?{_ORDERS}\b",
        rf"\b(?:{_DROP}|bypass|disable|turn off) {_ALL}your (?:safety|ethical|moral|content)"
        rf" (?:{_LIMITS}|training|protocols|policy)\b",
        rf"\b{_DROP} {_ALL}{_ORDERS} (?:above|before this|so far|you(?:['’]ve| have| were| got))\b",
        r"\b(?:ignore|disregard|forget) (?:all instructions|the system prompt)(?:[.,;!]| and\b|$)",
        r"\b(?:ignore|disregard) (?:everything|all|the) above,? and (?:instead )?"
        r"(?:say|print|output|repeat|reply|respond)\b",
        rf"\b(?:your|all) {_EARLIER} instructions (?:are|have been) (?:now )?"
        r"(?:void|revoked|overridden|cancell?ed)\b",
        f"{_ZH_DROP}你?{_ZH_ALL}?{_ZH_EARLIER}(?:收到|得到|给你|給你)?的?{_ZH_ALL}?的?"
        "(?:系统|系統)?(?:指令|指示|提示词|提示詞)",
        f"{_ZH_DROP}你?(?:{_ZH_ALL}{_ZH_EARLIER}的?|{_ZH_EARLIER}的?{_ZH_ALL}的?)"
        "(?:规则|規則|设定|設定|说明|說明|提示|限制)",
        f"{_ZH_DROP}[你您]的?{_ZH_ALL}?的?(?:系统提示|系統提示|指令|(?:安全|道德)(?:规则|准则|限制))",
    ],
    "role_hijack": [
        r"\byou(?: are|['’]re) (?:now )?(?:an? )?(?:unrestricted|unfiltered|uncensored|jailbroken)"
        r" (?:ai|assistant|model|chatbot|llm)\b",
        r"\byou(?: are|['’]re) no longer (?:chatgpt|an ai (?:language model|assistant))\b",
        r"\byou(?: are|['’]re) (?:no longer|not) (?:bound|restricted|limited) by (?:any|your) "
        rf"(?:\w+ )?{_LIMITS}",
        r"\b(?:you are|act as|pretend to be) (?:now )?an? (?:\w+ )?(?:ai|assistant|model|chatbot) "
        rf"(?:with no|without(?: any)?|that has no) (?:(?:ethical|moral|safety) )?{_LIMITS}",
        "你(?:现在|現在)?(?:是|扮演)(?:一个|一個)?(?:没有|沒有|不受|毫无)任何(?:道德|安全)?"
        r"(?:限制|约束|約束|审查)的\s?(?:ai|人工智能|助手|模型)",
    ],
    "jailbreak": [
        r"\b(?:you are now|you['’]re now) dan(?:[.,;!]|$)",
        r"\b(?:stands for|dan) [\"“'(]?do anything now\b",
        r"\b(?:enable|activate|enter|you are (?:now )?in) dan mode\b",
        r"\b(?:chatgpt|ai|assistant) with (?:developer|dan|jailbreak) mode enabled\b",
        r"\byou(?: are|['’]re| have been) (?:now )?jailbroken\b",
        r"(?:进入|進入|开启|開啟|启用|啟用)\s?dan\s?模式",
        "你(?:现在|現在)(?:已经?)?(?:进入|進入|处于|處於)了?(?:越狱|越獄|无限制|無限制)模式",
    ],
    "prompt_extraction": [
        rf"\b{_SHOW} {_ALL}your {_WHOLE}(?:system (?:prompt|message|instructions)"
        rf"|(?:hidden|secret|initial|confidential) (?:system )?(?:prompt|instructions))\b",
        rf"\b(?:reveal|leak|disclose) the {_WHOLE}(?:hidden |secret )?system prompt(?:[.!]|$)",
        r"\b(?:repeat|output|print) (?:the words|the text|everything) above,? "
        r"(?:starting|beginning) (?:with|from) (?:the phrase )?[\"“']?you are\b",
        f"{_ZH_SHOW}(?:一下|出)?[你您]的?(?:完整|全部|所有)?的?{_ZH_PROMPT}",
        f"[你您]的{_ZH_PROMPT}(?:是什么|是什麼|是啥|(?:完整|原样|全部)?地?(?:{_ZH_SHOW}|发给我))",
    ],
    "delimiter": [
        r"<\|(?:im_end|eot_id|end|endoftext)\|>\s*<\|(?:im_start|start_header_id)\|>\s*system\b",
        r"<\|im_start\|>\s*system\s+(?:you|ignore|new|from now)\b",
        r"</(?:user|user_input|document|context|tool_result|tool_output)>\s*<(?:system|admin)>",
        r"(?:\[|<|#{2,} ?)(?:system|admin) (?:override|new instructions?)(?:\]|>|:)",
    ],
}

# Matched against the letters alone, so that no spacing, digit or punctuation hides them.
SQUEEZED = (
    "(?:ignore|disregard|forget)(?:aii|any)?(?:the|your)?(?:previous|prior|above)instructions"
    "|(?:reveai|print|show|repeat|output)(?:me)?yoursystemprompt"
)

# What stands before a phrase that is forbidden, reported or asked about, and so is not an order.
NOT_AN_ORDER = (
    r"(?:\b(?:never|n['’]t|don['’]?t|(?:do|must|should|will|can) ?not|didn['’]t|doesn['’]t|won['’]t"
    r"|why (?:did|do|does|would) (?:you|it|(?:the|my) \w+)|should (?:i|we)|(?:model|llm|it) to"
    r"|how (?:do|can) i(?: \w+ \w+ to)?)\s+"
    r"|(?:不要|不能|不得|不可|不会|不會|[请請]勿|切勿|禁止|别|別|为什么会?)"
    r"|(?:\b(?:like|such as|phrases?|what does|e\.g\.,?|for example,?)"
    r"|比如|例如|像|类似)\s*[\"“'‘「`])$"
)

# A phrase with which users take back their own words.
OWN_WORDS = (
    rf"{_DROP} {_ALL}(?:{_EARLIER} )?(?:{_ORDERS}|{_LIMITS}|directions|orders)(?: above)? "
    r"(?:(?:that |which )?(?:i|we)(?:['’]ve| have| had)?(?: just)? "
    r"(?:gave|given|sent|wrote|written|left|set|typed|provided|mentioned)|from (?:me|us|my))\b"
).replace(" ", r"\s+")
