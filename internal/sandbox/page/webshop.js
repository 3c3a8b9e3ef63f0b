// A whole web shop, to copy from. docs/web-sales.md explains it.

// On your own site: "https://REGION-PROJECT.cloudfunctions.net".
const functionsUrl = location.origin;

/** On your own site: `getAuth().currentUser.getIdToken()`, once the player has signed in. @returns {Promise<string>} */
async function idToken() {
  const response = await fetch("/sandbox/token", { method: "POST", body: JSON.stringify({ uid: "alice" }) });
  return (await response.json()).idToken;
}

/** @param {string} name @param {object} data */
async function call(name, data) {
  const response = await fetch(`${functionsUrl}/${name}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${await idToken()}` },
    body: JSON.stringify({ data }),
  });
  const { result, error } = await response.json();
  if (error) throw new Error(error.message);
  return result;
}

/** @param {string} id @param {string} text */
function show(id, text) {
  document.getElementById(id)?.replaceChildren(text);
}

/** @param {Error} error */
const showError = (error) => show("message", `That didn't work: ${error.message}`);

/** @param {string | undefined} productId */
async function buy(productId) {
  const { url } = await call("startCheckout", { productId });
  location.assign(url);
}

async function showWallet() {
  const { balances, pending } = await call("getWallet", {});
  show("coins", String(balances.coins));
  if (pending.length > 0) show("message", "A payment is on its way. Your coins come when it arrives.");
}

for (const button of document.querySelectorAll("button")) {
  button.addEventListener("click", () => buy(button.dataset.product).catch(showError));
}

// Anyone can open this address, so it proves nothing. The coins come by Stripe's
// webhook, which as a rule is here before the buyer, and sometimes a little later.
const returned = new URLSearchParams(location.search).has("thanks");
if (returned) show("message", "Thank you!");
for (const seconds of returned ? [0, 3, 10, 30] : [0]) {
  setTimeout(() => showWallet().catch(showError), seconds * 1000);
}
