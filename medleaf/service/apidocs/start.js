// The OpenAPI document needs the API key like any other route, so it is fetched here and handed to Swagger UI.
const KEY = "medleaf-api-key"; // Shared with the web page, in static/api.js.
const form = document.getElementById("key-form");
const field = document.getElementById("key");

async function openDocs(key) {
  // A header carries bytes, and the service compares the key's UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(key));
  const answer = await fetch("openapi.json", { headers: key ? { Authorization: `Bearer ${bytes}` } : {} });
  form.hidden = answer.ok;
  if (!answer.ok) {
    if (key) document.getElementById("key-message").textContent = "That key was refused.";
    field.focus();
    return;
  }
  if (key) sessionStorage.setItem(KEY, key);
  const ui = SwaggerUIBundle({
    dom_id: "#docs",
    spec: await answer.json(),
    tryItOutEnabled: true,
    validatorUrl: null,
    onComplete: () => key && ui.preauthorizeApiKey("bearer", bytes),
  });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  openDocs(field.value.trim());
});
openDocs(sessionStorage.getItem(KEY) ?? "");
