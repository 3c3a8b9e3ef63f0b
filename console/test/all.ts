// One process runs every test, so that they share a browser.
import "./views";
import "./actions";
import "./support";
import "./elsewhere";
import "./catalog";
import "./draft";
import "./signin";
