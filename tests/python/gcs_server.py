"""The part of Google Cloud Storage's JSON API that reading takes, for one bucket."""

import json
import re
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = {key: values[0] for key, values in parse_qs(url.query).items()}
        name = unquote(url.path.partition("/o/")[2])
        objects = self.server.objects
        if url.path.endswith("/o"):
            names = sorted(each for each in objects if each.startswith(query.get("prefix", "")))
            self.reply(200, json.dumps({"items": [self.describe(each) for each in names]}).encode())
        elif name not in objects:
            self.reply(404, b'{"error": {"code": 404, "message": "No such object"}}')
        elif query.get("alt") != "media":
            self.reply(200, json.dumps(self.describe(name)).encode())
        elif wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            first, size = int(wanted[1]), len(objects[name])
            last = min(int(wanted[2] or size), size - 1)
            self.reply(206, objects[name][first : last + 1], f"bytes {first}-{last}/{size}")
        else:
            self.reply(200, objects[name])

    def describe(self, name):
        content = self.server.objects[name]
        version = str(zlib.crc32(content))
        facts = {"bucket": "bucket", "name": name, "size": str(len(content))}
        return {**facts, "generation": version, "etag": version}

    def reply(self, status, body, content_range=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if content_range:
            self.send_header("Content-Range", content_range)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class GcsServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects = {}
