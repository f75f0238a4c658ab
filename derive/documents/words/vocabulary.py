"""The words, in English and Chinese, that say what the formulas beside them are."""

from __future__ import annotations

from derive.documents.words.phrases import Phrases

# What introduces a formula
WHERE = Phrases("where | with | 其中")
CONSTRAINING = Phrases("subject to | such that | s.t. | s.t")
SUPPOSING = Phrases("assum… | suppose | 假设")
ASSUMING = SUPPOSING | CONSTRAINING | Phrases("constraint | constraints")
SINCE = Phrases("since | because | using | given | 因为 | 由于")
LETTING = Phrases("let | define | 令 | 设")
SETTING = Phrases("set | setting | solve | solving")
CONCLUDING = Phrases(
    "so | then | hence | thus | gives | yields | implies | we get | we have | we obtain | we find",
    "to get | to obtain | 可得 | 得到",
)
SOLVING = Phrases(
    "to zero | to 0 | closed-form | solution… | solv… | stationary | minimiser… | minimizer… | 为零 | 求解"
)

# What stands for the left side of an equation
OPTIMISING = Phrases("minimise | minimize | maximise | maximize")
OBJECTIVE = OPTIMISING | Phrases(
    *(f"{word} :" for word in (*OPTIMISING.phrases, "objective", "loss", "cost"))
)
GRADIENT = Phrases("gradient is | gradient : | gradient of @ is | gradient of @ : | 梯度为 | 梯度是 | 梯度 :")
HESSIAN = Phrases("hessian is | hessian : | hessian of @ is | hessian of @ :")
TO_ZERO = Phrases("to zero | to 0")

# Words that could pass for names, or for letters side by side
ARTICLES = Phrases("a | an | the")
SMALL = Phrases(
    "is | of | to | we | so | if | in | or | as | be | it | on | an | by | at | no | us | do | up | my",
    "the | and | for | let | get | set | now | are | but | has | our | its | use | via | not | all | any",
    "put | see | say | can | may | was | one | two | eq",
)
LEADING = (
    SMALL | WHERE | ASSUMING | SINCE | LETTING | SETTING | CONCLUDING | OPTIMISING
    | Phrases("therefore | next | finally | first | also | have | find | obtain | give | yield | that")
    | Phrases("become | becomes | consider | …ing")
)  # fmt: skip
# What may follow a formula without changing its value
FOLLOWING = (
    WHERE | ASSUMING | SINCE | CONCLUDING
    | Phrases("and | which | therefore | giving | provided | if | when | as | by the | from the")
    | Phrases("for all | for any | w.r.t. | w.r.t | wrt | is the | is our | holds | follows | qed | over @")
    | Phrases("时 | 得 | 可知 | 即 | 是 | 为 | 且 | 和 | 的 | 所以 | 因此 | 代入 | 成立")
)  # fmt: skip

# What keeps a sentence from stating a fact
CONDITIONAL = Phrases("if | when | unless | provided | in case | not true | false | 若 | 如果 | 当")
DOUBTING = CONDITIONAL | Phrases(
    "not | no | never | neither | nor | cannot | …n't | …n’t | non-… | asym… | unsym… | wrong | without",
    "until | unknown | unclear | unlikely | except | whenever | whether | or | either | case | once",
    "otherwise | may | maybe | might | could | would | should | were | perhaps | possibly | probably",
    "presumably | likely | usually | often | sometimes | typically | rarely | seldom | hardly | almost",
    "nearly | approximately | roughly | seem | seems | doubt | wonder | think | guess | hope | check",
    "show | prove | drop… | ? | ？ | 不 | 非 | 未 | 无 | 否 | 或 | 可能 | 也许 | 近似",
)
NO_DOUBT = Phrases(
    "non-negative | non-singular | non-zero | non-linear | 0 or 1 | 1 or 1 | 1 or +1 | 1 or -1",
    "非负 | 非奇异 | 非零 | 相当 | 当然 | 当前",
)
CONTRASTING = Phrases("but | though")

# What quotes a formula, and what offers one
INSTRUCTING = Phrases(
    "expand | multiply | left-multiply | right-multiply | pre-multiply",
    " divide | add | subtract | factor | differentiate | substitute | cancel | collect",
    "move | invert | 展开 | 两边",
)
SEQUENCING = Phrases("step # | # | now | then | next | first | we")
OUTCOME = Phrases(
    "is | are | give | gives | giving | get | gets | yield | yields | equal | equals | obtain | leave",
    "leaves | become | becomes | so | find | 得 | 为",
)
ANSWER = Phrases(
    "answer | result… | solution | minimiser | minimizer | gradient | derivative | hessian",
    "答案 | 结果 | 梯度 | 解",
)

# What declares
LISTING = Phrases("shape | shapes | size | sizes | dim | dims | dimension | dimensions")
WITH_RESPECT_TO = Phrases("w.r.t. | w.r.t | wrt. | wrt | with respect to")
VARIABLES = Phrases("variable | variables | over")
VERB = Phrases(r": | ∈ | \in | 是 | 为 | is | are | in | be | has | have")
