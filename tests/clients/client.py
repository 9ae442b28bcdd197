"""Uses one library's own client. It runs in the libraries' environment: `client.py LIBRARY URL`.

Each line of stdin is a JSON list of a method and its arguments. Each result is a line of stdout.
"""

import json
import os
import sys
import uuid
from pathlib import Path
from urllib.parse import urlsplit

os.environ |= {"MEM0_TELEMETRY": "False", "AGNO_TELEMETRY": "false", "LANGSMITH_TRACING": "false"}
os.environ["MEM0_DIR"] = str(Path.cwd() / "mem0")

# Rumen embeds the text itself, so the libraries' vectors need mean nothing.
VECTOR = [0.6, 0.8, 0.0]


def with_driver(url, driver):
    return urlsplit(url)._replace(scheme=f"postgresql+{driver}").geturl()


class Mem0:
    class Embedder:
        def embed(self, text, memory_action=None):
            return VECTOR

    def __init__(self, url):
        from mem0 import Memory

        store = {"connection_string": url, "embedding_model_dims": len(VECTOR)}
        # Neither is called: nothing is inferred, and the embedder is replaced.
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        config = {"vector_store": {"provider": "pgvector", "config": store}, "llm": unused, "embedder": unused}
        self.memory = Memory.from_config(config)
        self.memory.embedding_model = self.Embedder()

    def add(self, user, project, text, options=None):
        added = self.memory.add(text, user_id=user, metadata={"project": project}, infer=False, **options or {})
        return {"id": added["results"][0]["id"]}

    def update(self, key, user, project, text):
        self.memory.update(key["id"], text)
        return key

    def delete(self, key):
        self.memory.delete(key["id"])

    def expire(self, key, date):
        self.memory.update(key["id"], expiration_date=date)

    def delete_collection(self):
        self.memory.vector_store.delete_col()

    def reset(self):
        self.memory.reset()


class LangGraph:
    def __init__(self, url):
        import psycopg
        from langgraph.store.postgres import PostgresStore
        from psycopg.rows import dict_row

        connection = psycopg.connect(url, autocommit=True, row_factory=dict_row)
        self.store = PostgresStore(connection, ttl={"default_ttl": 60, "refresh_on_read": True})
        self.store.setup()

    def add(self, user, project, text):
        return self.update({"prefix": f"memories.{user}", "key": str(uuid.uuid4())}, user, project, text)

    def update(self, key, user, project, text, minutes=60):
        self.store.put(("memories", user), key["key"], {"text": text, "project": project}, ttl=minutes)
        return key

    def delete(self, key):
        self.store.delete(tuple(key["prefix"].split(".")), key["key"])

    def read(self, key):
        return self.store.get(tuple(key["prefix"].split(".")), key["key"]).value["text"]


class LangChain:
    key = "id"

    def __init__(self, url):
        from langchain_core.embeddings import DeterministicFakeEmbedding

        self.store = self.open(with_driver(url, "psycopg"), DeterministicFakeEmbedding(size=len(VECTOR)))

    def open(self, url, embeddings):
        from langchain_postgres import PGVector

        return PGVector(embeddings, connection=url, collection_name="notes")

    def add(self, user, project, text):
        return self.update({self.key: str(uuid.uuid4())}, user, project, text)

    def update(self, key, user, project, text):
        self.store.add_texts([text], [{"user_id": user, "project": project}], ids=[key[self.key]])
        return key

    def delete(self, key):
        self.store.delete([key[self.key]])


class LangChainStore(LangChain):
    key = "langchain_id"
    columns = ()

    def open(self, url, embeddings):
        from langchain_postgres import Column, PGEngine, PGVectorStore

        engine = PGEngine.from_connection_string(url)
        columns = [Column(name, "TEXT") for name in self.columns]
        engine.init_vectorstore_table("Agent Notes", len(VECTOR), metadata_columns=columns)
        return PGVectorStore.create_sync(engine, embeddings, "Agent Notes", metadata_columns=list(self.columns))


class LangChainStoreWithUsers(LangChainStore):
    columns = ("user_id",)


class LlamaIndex:
    def __init__(self, url):
        from llama_index.vector_stores.postgres import PGVectorStore

        self.url = url
        self.store = PGVectorStore(
            with_driver(url, "psycopg2"), with_driver(url, "asyncpg"), "notes", "public", embed_dim=len(VECTOR)
        )

    def add(self, user, project, text):
        from llama_index.core.schema import TextNode

        [node] = self.store.add([TextNode(text=text, embedding=VECTOR, metadata={"user_id": user, "project": project})])
        return {"id": self.look_up("SELECT id FROM data_notes WHERE node_id = %s", node)}

    def update(self, key, user, project, text):
        """LlamaIndex has no update in place. Its indexes delete the node and add another."""
        self.delete(key)
        return self.add(user, project, text)

    def delete(self, key):
        self.store.delete_nodes([self.look_up("SELECT node_id FROM data_notes WHERE id = %s", key["id"])])

    def look_up(self, query, value):
        """The client knows a node by its own id, and not by the table's key."""
        import psycopg

        with psycopg.connect(self.url) as connection:
            return connection.execute(query, [value]).fetchone()[0]


class Agno:
    def __init__(self, url):
        from agno.db.postgres import PostgresDb

        self.db = PostgresDb(db_url=with_driver(url, "psycopg"))

    def add(self, user, project, text):
        return self.update({"memory_id": str(uuid.uuid4())}, user, project, text)

    def update(self, key, user, project, text):
        from agno.db.schemas.memory import UserMemory

        self.db.upsert_user_memory(UserMemory(memory=text, user_id=user, agent_id=project, **key))
        return key

    def delete(self, key):
        self.db.delete_user_memory(key["memory_id"])


LIBRARIES = {
    "mem0": Mem0,
    "langgraph": LangGraph,
    "langchain": LangChain,
    "langchain-store": LangChainStore,
    "langchain-store-users": LangChainStoreWithUsers,
    "llamaindex": LlamaIndex,
    "agno": Agno,
}

if __name__ == "__main__":
    # Some of the libraries log to stdout.
    replies, sys.stdout = sys.stdout, sys.stderr
    client = LIBRARIES[sys.argv[1]](sys.argv[2])
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(client, method)(*arguments)), file=replies, flush=True)
