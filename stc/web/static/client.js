"use strict";

let askingForToken = null;

/** Calls the server, asking for its token if it wants one. Throws its message on failure. */
async function call(path, body, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const signal = options.timeout && AbortSignal.timeout(options.timeout);
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server does not answer. Start it again, then retry.");
  });
  if (response.status === 401) {
    await (askingForToken ??= askForToken(Boolean(token)));
    return call(path, body, options);
  }
  if (response.ok) return response;
  const answer = await response.json().catch(() => null);
  throw new Error(answer?.error?.message ?? `The server answered ${response.status}.`);
}

const callJson = async (...request) => (await call(...request)).json();

function askForToken(wasWrong) {
  const input = el("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", ariaLabel: "Token" });
  const prompt = wasWrong ? "That token was wrong. Try again." : "This server needs its token.";
  const dialog = el("dialog.card", {}, el("form", { method: "dialog" }, prompt, input, el("button.primary", {}, "Continue")));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      sessionStorage.setItem("token", input.validity.valid ? input.value.trim() : "");
      dialog.remove();
      askingForToken = null;
      resolve();
    };
  });
}

/** Runs `action`, and shows any failure at the top of the page. */
async function reporting(action) {
  try {
    await action();
    $("alert").textContent = "";
  } catch (error) {
    $("alert").textContent = error.message;
  }
}

/** A chat's turns as bubbles, which alternate sides so that turn `mine` stands on the right. */
function bubbles(turns, mine) {
  return turns.map((turn, at) => el((at - mine) % 2 ? "p.bubble" : "p.bubble.mine", { dir: "auto" }, turn));
}
