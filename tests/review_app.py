"""Test helpers that run the review application's server and drive its page."""

import contextlib
import json
import re
import shutil
import subprocess
import sys
import urllib.error
import urllib.request

from playwright.sync_api import sync_playwright

_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class ReviewServer:
    """`intellicare records review serve` in a process of its own."""

    def __init__(self, directory, reviewer, *options):
        command = [sys.executable, "-c", "from intellicare.cli import main; main()", "records", "review"]
        self.process = subprocess.Popen(
            [*command, "serve", directory, "--reviewer", reviewer, "--no-browser", *options],
            cwd=directory.parent,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        line = self.process.stdout.readline()
        match = re.search(r"(http://127\.0\.0\.1:\d+)/#(\S+)", line)
        assert match, line + self.stop()
        self.address, self.origin, self.token = match[0], match[1], match[2]

    def post(self, name, body=None, **headers):
        """Return the status and the JSON body of the response."""
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        request = urllib.request.Request(
            f"{self.origin}/api/{name}", json.dumps(body or {}).encode(), headers
        )
        try:
            response = _OPENER.open(request, timeout=120)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, json.load(response)

    def stop(self):
        """Send SIGTERM, and return the remaining output."""
        self.process.terminate()
        return self.process.communicate(timeout=120)[0]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


@contextlib.contextmanager
def launch_browser():
    with sync_playwright() as playwright:
        executable = shutil.which("chromium") or shutil.which("google-chrome")
        browser = playwright.chromium.launch(
            executable_path=executable, args=["--disable-background-networking"]
        )
        yield browser
        browser.close()


class ReviewPage:
    def __init__(self, browser):
        self.page = browser.new_page(viewport={"width": 1366, "height": 768})
        self.errors, self.urls = [], []
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("request", lambda request: self.urls.append(request.url))

    def wait_until_idle(self):
        self.page.evaluate(
            """async () => {
                const { dataset } = document.body;
                while (dataset.busy !== "false" || document.querySelector("dialog[open] :disabled"))
                    await new Promise((resolve) => setTimeout(resolve, 3));
            }"""
        )

    def open(self, server):
        self.page.goto("about:blank")
        self.page.goto(server.address)
        self.wait_until_idle()
        return self

    def press(self, *keys):
        """Press each of `keys`. One that starts with "=" is text that replaces the focused input's."""
        for key in keys:
            if key.startswith("="):
                self.page.keyboard.press("Control+a")
                self.page.keyboard.insert_text(key[1:])
            else:
                self.page.keyboard.press(key)
            self.wait_until_idle()

    def read_field(self, name="name"):
        return self.page.input_value(f"#field-{name}")

    def read_text(self, selector):
        return self.page.inner_text(selector)

    def skip_to(self, name, table="Mention"):
        for _ in range(30):
            if self.read_field() == name and self.read_text("#panel h2").startswith(table):
                return
            self.press("j")
        raise AssertionError(f"{name} is not in the queue")
