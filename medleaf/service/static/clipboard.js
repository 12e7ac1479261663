import { el, toast } from "./dom.js";

export async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Browsers offer the clipboard API only over HTTPS and on localhost, and this page may be on a local network.
    const [before, holder] = [document.activeElement, el("textarea", { class: "unseen" }, text)];
    (before.closest("div") ?? document.body).append(holder);
    holder.select();
    const copied = document.execCommand("copy");
    holder.remove();
    before.focus();
    if (!copied) return toast("The browser would not allow copying");
  }
  toast(`Copied ${what}`);
}
