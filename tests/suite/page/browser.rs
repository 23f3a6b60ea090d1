//! A headless Chromium with one page of ours, driven through its DevTools pipe.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::lacking;

const PATIENCE: Duration = Duration::from_secs(120);

/// In scope for each expression. A text is what a reader sees, so what is hidden or closed has none.
const HELPERS: &str = r"
    const $ = (selector) => document.querySelector(selector);
    const seen = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
    const texts = (selector) => seen(selector).map((node) => node.innerText.replace(/\s+/g, ' ').trim());
    const set = (name, value) => {
        $(`[name=${name}]`).value = value;
        $(`[name=${name}]`).dispatchEvent(new Event('input', { bubbles: true }));
    };";

pub struct Browser {
    child: Child,
    commands: ChildStdin,
    messages: Receiver<Value>,
    events: Vec<Value>,
    session: Option<Value>,
    calls: u64,
    folder: TempDir,
}

impl Browser {
    /// `None` if the test has to be skipped.
    pub fn start() -> Option<Self> {
        let is_there = |name: &&str| Command::new(name).arg("--version").output().is_ok();
        let Some(program) = ["chromium-headless-shell", "chromium"].into_iter().find(is_there) else {
            lacking("Chromium");
            return None;
        };
        let folder = tempfile::tempdir().unwrap();
        // It takes commands on descriptor 3, and answers on 4. Its sandbox does not start as root.
        let mut child = Command::new("sh")
            .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#, program])
            .args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe"])
            .args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"])
            .arg(format!("--user-data-dir={}/profile", folder.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (answers, (sender, messages)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        thread::spawn(move || {
            answers
                .split(0)
                .map_while(|bytes| serde_json::from_slice(&bytes.ok()?).ok())
                .try_for_each(|it| sender.send(it))
        });
        let commands = child.stdin.take().unwrap();
        let mut browser = Self { child, commands, messages, events: Vec::new(), session: None, calls: 0, folder };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let mut attached = browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }));
        browser.session = Some(attached["sessionId"].take());
        for domain in ["Page", "Runtime", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.resize(1280);
        Some(browser)
    }

    fn next(&self) -> Value {
        self.messages.recv_timeout(PATIENCE).expect("Chromium does not answer")
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut command = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        self.commands.write_all(format!("{command}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.next();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn resize(&mut self, width: u32) {
        let metrics = json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    pub fn load(&mut self, page: &str) {
        let path = self.folder.path().join(format!("{}.html", self.calls));
        fs::write(&path, page).unwrap();
        self.events.clear();
        self.call("Page.navigate", json!({ "url": format!("file://{}", path.display()) }));
        while self.events.iter().all(|event| event["method"] != "Page.loadEventFired") {
            self.events.push(self.next());
        }
    }

    pub fn open_all(&mut self) {
        self.run("document.querySelectorAll('details').forEach((details) => (details.open = true))");
    }

    /// The value of the last statement.
    #[track_caller]
    pub fn run(&mut self, script: &str) -> Value {
        let expression = format!("{{ {HELPERS} {script} }}");
        let mut outcome = self.call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true }));
        assert!(outcome["exceptionDetails"].is_null(), "{script}: {outcome}");
        outcome["result"]["value"].take()
    }

    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.run(&format!("texts({})", json!(selector)))).unwrap()
    }

    /// Since the last load: errors of scripts, markup and the page's policy, and requests for anything but the page.
    pub fn complaints(&mut self) -> Vec<String> {
        self.run("0");
        let is_complaint = |event: &&Value| match event["method"].as_str().unwrap_or_default() {
            "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded" => true,
            "Network.requestWillBeSent" => {
                event["params"]["type"] != "Document" && event["params"]["request"]["url"] != "data:,"
            }
            _ => false,
        };
        self.events.iter().filter(is_complaint).map(Value::to_string).collect()
    }
}

impl Drop for Browser {
    /// Asked to close, it takes its helper processes with it.
    fn drop(&mut self) {
        self.commands.write_all(b"{\"id\":0,\"method\":\"Browser.close\"}\0").ok();
        while self.messages.recv_timeout(Duration::from_secs(5)).is_ok() {}
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
