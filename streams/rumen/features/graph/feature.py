"""The temporal graph: the model reads each passage alone, and rules work out what follows from all of them."""

from rumen.db.sql import load_sql
from rumen.engine.plugin import Duty, Pass
from rumen.features.graph import feed, lessons, prompt, reading, redo, remask

PASS = Pass(
    version=prompt.VERSION,
    feeds=[feed.EPISODES],
    paid=[reading.PAID_WORK],
    deferred=[lessons.DEFERRED],
    duties=[Duty("graph memories", 5, reading.catch_up)],
    on_related=reading.on_related,
    close_sources=load_sql("features/graph/episodes")["close"],
    on_withdrawn=reading.on_withdrawn,
    on_remask=remask.mask_episodes,
    redos=[redo.REDO],
)
