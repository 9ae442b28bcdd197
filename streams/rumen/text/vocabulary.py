"""Words that say little about what a text is about."""

_ENGLISH_GRAMMAR = """
    a about above after again all also am an and any are aren as at be because been before being below between
    both but by can cannot could couldn d did didn do does doesn doing don during each every few for from
    further had hadn has hasn have haven having he her here hers him his how i if in into is isn it its itself
    just ll m me more most my no nor not now of on once only or other our ours re s same she should shouldn
    since so some such t than that the their theirs them then there these they this those through to too until
    us ve very was wasn we were weren what when where which while who whom why will with would wouldn you your
    yours
"""

_ANY_NOTE = """
    add always another bug cause change decide decision error fix found get got instead issue learned lesson
    like made make must need never new note one prefer problem project remember run still today try two
    use work
"""

# Some of these mean something in English (MIT, DES, WAR), which is why they are not stop words.
_OTHER_GRAMMAR = """
    aber als auch auf aus bei bis das dass dem den der des die diese dieser durch ein eine einem einen einer
    eines er es für haben hat hatte ich im immer ist jetzt kann kein keine man mit muss nach nicht noch nur
    oder sein sich sie sind über um und uns vom von vor war waren weil wenn werden wie wieder wir wird wurde
    wurden zu zum zur

    au aux avec avons ce cette dans de du elle en est et été était il je l la le les mais n ne nous ont ou par
    parce pas plus pour qu que qui se sont sur un une

    al com como con da del dos e el em está foi fue ha hemos las lo los na não o os para pero por porque su um
    uma una y che della di gli è non per sono

    dat een het niet omdat op te van voor wij zijn

    а был была было в для и из к как мы на не но от по потому с что это я

    أن إلى على عن في لا لأن من هذا और का कि की के को क्योंकि था नहीं ने पर में से हम है हैं

    一个 不能 为了 什么 他们 使用 但是 决定 可以 因为 如果 已经 应该 必须 我们 所以 时候
    没有 现在 这个 问题 需要
    니다 습니 했습 합니 에서 으로 하는 했다 한다 때문 문에
    การ ความ จะ ตัดสินใจ ต้อง ที่ เป็น เพราะ เรา แล้ว และ ใช้ ใน ให้ ได้ ไม่ ว่า
"""

STOP_WORDS = frozenset(_ENGLISH_GRAMMAR.split())
"""Never indexed."""

COMMON_WORDS = _ANY_NOTE + _OTHER_GRAMMAR
"""Indexed at a low weight. A large store would learn that they are common; a small one has to be told."""
