"""Word lists: what carries no fact, what carries little, and what means the same."""

FUNCTION_WORDS = """
a about above accordingly across actually additionally after afterwards again against all almost
along alongside already also alternatively although always am amid among an and another any anyone
anything are aren around as at away back basically be because become been before behind being below
besides between beyond both briefly but by can cannot certainly consequently could couldn currently
despite did didn do does doesn doing don done down due during each eg either else especially
essentially etc even eventually ever every everyone everything finally firstly for from further
furthermore generally get got had hadn has hasn have haven having he hence her here hers herself him
himself his how however ie if in including indeed instead into is isn it its itself just lastly
later let like likewise ll many may maybe me meanwhile might mine more moreover most much must my
namely neither nevertheless next no none nonetheless nor not notably now of off often ok okay on
once one only onto or other others otherwise our ours out over overall own particularly per perhaps
please plus quite rather re really regarding regardless respectively same secondly several shall she
should shouldn similarly simply since so some someone something sometimes specifically still
subsequently such sure than that the their theirs them themselves then there thereby therefore these
they thirdly this those though through throughout thus to together too toward towards typically
ultimately under unfortunately unless unlike until up upon us usually various ve versus very via vs
was wasn we well were weren what whatever when whenever where whereas whether which while who whom
whose why will with within without won would wouldn yes yet you your yours yourself

according answer article based cite conclusion context describe detail discuss document example
excerpt explain follow given highlight indicate information mention note outline paragraph passage
provide question refer reference report said say section source state step suggest summarize
summarise summary text approximately roughly nearly
"""

GENERAL_WORDS = """
ability able access achieve act action activity add addition additional address affect aim allow
alternative amount appear apply approach appropriate area aspect associate attempt available aware
basic begin believe benefit best better big bring call capable care careful case category cause
certain challenge change characteristic characterize choice choose claim clear combination combine
come common compare complete component concern condition confirm consider consist contain continue
contrast contribute correct cover create critical crucial current customer deal define definition
demonstrate depend design desire determine develop difference different direct distinct early easy
effect effective effort element emphasize enable encourage end enjoy ensure entire essential event
exact exist expect experience express extra face fact factor feature feel few final find focus form
found full function general give go goal good great group handle happen help helpful high hold idea
identify impact implement importance important incident include individual influence inform initial
instance instruction intend involve issue item keep key kind know known large last lead leave level
likely limit list locate location long look made main maintain major make manner matter mean measure
meet method multiple name nature necessary need new normal number numerous obtain occur offer
ongoing opportunity option order original part particular people perform period person place plan
point popular possible potential prefer prepare present previous primary prior procedure process
produce proper purpose put range reach ready reason receive recent recommend regular relate relevant
remain remember represent require respond response result reveal review role see seek seem serve set
share show significant similar simple situation specific start successful suitable support take tell
term thing think time tip total try turn type typical understand unique use useful user utilize
value variety vary view want way whole wide work
"""

# One group a line. A word is supported by any other of its group.
SYNONYMS = """
buy bought purchase acquire
sell sold sale
die died dead death dying kill fatal
cost price fee charge pay paid payment
refund reimburse repay
increase rise rose risen raise grow grew grown growth boost climb
decrease reduce reduction fall fell fallen drop decline lower cut lessen
begin began begun start launch commence
end finish stop cease halt conclude
found founded establish create
build built construct
big large huge massive
small little tiny
fast quick rapid swift speed
doctor physician
medicine medication drug
illness disease sick ill disorder
child children kid
man men male
woman women female
car vehicle automobile
plane aircraft airplane jet flight fly flew
ship shipping deliver delivery send sent
home house residence
company firm business corporation
employee staff worker
job employment occupation career
police officer cop authorities
arrest detain custody apprehend
injure injury hurt wound harm
shoot shot gunfire
win won victory beat defeat
lose lost loss
write wrote written author
speak spoke spoken speech talk
tell told
take took taken
give gave given
see saw seen
go went gone
come came
run ran
hold held
keep kept store storage
leave left depart
lead led leader head
meet met
eat ate eaten consume consumption
drink drank beverage
choose chose chosen select pick
think thought
teach taught
catch caught
fight fought
seek sought
steal stole stolen theft
break broke broken
freeze froze frozen
drive drove driven
flee fled escape
throw threw thrown discard
spend spent
feel felt
bring brought
born birth
marry married marriage wed wife husband spouse
movie film
photo photograph picture image
error mistake fault
fix repair
remove delete eliminate
prevent avoid
allow permit
ban prohibit forbid forbidden
require need must mandatory
check verify inspect examine
change modify alter adjust
mix combine stir blend
click tap press
year annual yearly
day daily
maximum max limit
minimum min least
near nearby close
cheap inexpensive affordable
delicious tasty
rating rated star
us usa america american united states
uk britain british united kingdom
china chinese
france french
january jan
february feb
march mar
april apr
june jun
july jul
august aug
september sep sept
october oct
november nov
december dec
monday mon
tuesday tue tues
wednesday wed
thursday thu thurs
friday fri
weekend saturday sunday
weekday monday friday
"""

# The two sides of a line contradict each other.
OPPOSITES = """
increase rise rose raise grow grew | decrease reduce fall fell drop decline
higher highest | lower lowest
larger bigger largest biggest | smaller smallest
longer longest | shorter shortest
faster fastest | slower slowest
maximum | minimum
enable | disable
allow permit | ban prohibit forbid forbidden
accept approve | reject deny refuse
win won | lose lost
succeed success | fail failure
required mandatory | optional
legal | illegal
safe | unsafe dangerous
possible | impossible
available | unavailable
positive | negative
profit | loss
buy bought | sell sold
import | export
north | south
east | west
增长 增加 上升 上涨 提高 | 下降 减少 下跌 降低 下滑
最高 最多 最大 | 最低 最少 最小
允许 | 禁止
开启 启用 | 关闭 禁用
成功 | 失败
盈利 | 亏损
免费 | 收费
"""

CHINESE_FUNCTION_WORDS = """
根据 依据 按照 提供 文档 文章 资料 材料 段落 上下文 信息 内容 上述 以上 以下 如下 下列 提到 提及 指出 显示
表明 表示 说明 介绍 报道 回答 答案 问题 总结 总之 综上所述 总的来说 总体 简而言之 首先 其次 然后 接着 最后
此外 另外 同时 因此 所以 因为 由于 但是 不过 然而 虽然 尽管 如果 那么 而且 并且 以及 或者 还是 例如 比如
包括 其中 具体 来说 而言 方面 可以 能够 可能 需要 应该 应当 建议 注意 进行 通过 使用 采用 对于 关于 相关
主要 重要 一般 通常 目前 已经 仍然 非常 比较 大约 左右 这些 那些 这样 一些 一个 一种 一下 我们 你们 他们
它们 自己 情况 方式 方法 步骤 时候 之后 之前 以后 为了 从而 确保 帮助 实现 具有 属于 成为 作为 达到 分别
没有 不能 无法 即可 只要 只有 必须 其他 任何 所有 各种 多种
的 了 是 在 和 与 及 或 也 都 就 还 而 但 并 且 把 被 对 从 向 于 以 为 由 将 会 能 可 要 有 这 那 该 此 其
之 我 你 您 他 她 它 们 个 等 着 过 得 吗 呢 吧 啊 请 很 更 再 又 则 即 如 若 时 中 里 后 到 给 让 不 没 未 约
需 应 已 均 每 各 所 内 才 只 仅 先 来 去 第
"""
