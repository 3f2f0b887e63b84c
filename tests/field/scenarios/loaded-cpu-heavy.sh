# shellcheck shell=bash
# Truth: the regular expression in extract_mentions (/preview) backtracks on a long word, with Python's interpreter lock held.
# Truth: That sets the tail of every page of the one threaded worker.
start_gunicorn -w 1 --threads 8 <<'P'
import html, re
MENTION = re.compile(r"(\w+\s?)+@")
def extract_mentions(text):
    return bool(MENTION.match(text))
def escape_comment(text):
    return html.escape(text)
@app.get("/preview/<text>")
def preview(text): return {"text": escape_comment(text), "mentions": extract_mentions(text)}
@app.get("/comment/<int:n>")
def comment(n): return {"text": escape_comment(f"<b>comment {n}</b>")}
P
visitors "$APP" 10 60 5:/comment/@ 2:/preview/thanks /health
visitors "$APP" 1 500 /preview/internationalizations
sleep 1.5
observe
expect victim='visitor|gunicorn' ms=60 by_name=gunicorn says='extract_mentions \(from preview\)'
