# shellcheck shell=bash
# Truth: a handler of an asyncio server calls time.sleep, which holds up every other client.
port=$(free_port)
python_as gateway <<P
import asyncio, time
async def serve(reader, writer):
    while True:
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
async def main():
    await asyncio.start_server(serve, "127.0.0.1", $port)
    while True:
        await asyncio.sleep(0.7)
        time.sleep(0.25)
asyncio.run(main())
P
await_port "$port"
http_client client "$port" /
sleep 0.3
observe
expect victim=client ms=150 by_name=gateway says="$port" says='sle(ep|pt)'
