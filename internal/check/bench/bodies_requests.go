package bench

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	"github.com/coinledger/coinledger/functions"
)

// Sizes just under the limits in docs/costs.md.
const (
	fullBody   = 255 << 10
	fullValues = 2000
)

// heavyRequest is as costly to decode as a request of its kind can be.
type heavyRequest struct {
	name, body string
	// refusal is part of the error for a request that is past a limit. It is
	// empty for one that is within them all, and so gets decoded.
	refusal string
	idToken string // empty: an operator's, which every function accepts
}

const (
	tooManyValues = "list elements and object keys"
	badText       = "must be UTF-8"
	longHeader    = "header longer than"
)

// callableData has the right shape for each callable function.
var callableData = map[string]string{
	"getWallet":     `{"include":["prices"]}`,
	"spendCoins":    `{"idempotencyKey":"k","itemId":"hint","uid":""}`,
	"verifyReceipt": `{"store":"google_play","receipt":"t","productId":"coins_100","packageName":""}`,
	"grantCoins":    `{"uid":"u","idempotencyKey":"k","amount":1,"reason":"r"}`,
	"chargeCoins":   `{"uid":"u","idempotencyKey":"k","items":[{"itemId":"hint"}],"reason":"r","unlocks":["a"],"metadata":{"m":""}}`,
	"adminAdjust":   `{"uid":"u","idempotencyKey":"k","reverse":"e","reason":"r","ticket":""}`,
	"settleCharge":  `{"uid":"u","idempotencyKey":"k"}`,
	"readWallet":    `{"uid":"u","ids":["hint"]}`,
	"recordOrder":   `{"store":"shop","orderId":"1","uid":"u","productId":"coins_100","country":"JP","price":{"amount":"1","currency":"USD"}}`,
	"startCheckout": `{"productId":"coins_100"}`,
	"eraseWallet":   `{"uid":"u"}`,
	"adminTransfer": `{"from":"u","to":"v","idempotencyKey":"k","reason":"r","ticket":""}`,
	"adminCredit":   `{"uid":"u","store":"google_play","orderId":"GPA.1","productId":"coins_100","reason":"r"}`,
	"adminLookup":   `{"uid":"u","pageToken":""}`,
}

// heavyRequests returns the worst requests for every function.
func heavyRequests() map[string][]heavyRequest {
	all := map[string][]heavyRequest{}
	add := func(function, name, body, refusal string) {
		all[function] = append(all[function], heavyRequest{name: name, body: body, refusal: refusal})
	}
	data := func(text string) string { return `{"data":` + text + `}` }
	// The escape makes the decoder copy it. Repeated in an answer or a log, it
	// would grow to several times its length.
	longText := `"\n` + strings.Repeat("<\x7f", fullBody/2) + `"`
	textField := regexp.MustCompile(`"(\w+)":\[?("[^"]*")`)

	for function, fields := range callableData {
		add(function, "many envelope keys", manyKeys(fullBody), tooManyValues)
		add(function, "a long key", data(`{`+longText+`:0}`), "key longer than")
		add(function, "the most long keys", data(`{`+strings.Repeat(longText[:1000]+`":0,`, fullBody/1004)+`"":0}`), "")
		for _, at := range textField.FindAllStringSubmatchIndex(fields, -1) {
			add(function, "a long "+fields[at[2]:at[3]], data(fields[:at[4]]+longText+fields[at[5]:]), "")
		}
		if functions.Named(function).Trigger.Public() { // the others read no token
			all[function] = append(all[function],
				heavyRequest{"many claims", data(longText), tooManyValues, jwt(`{}`, manyObjects(23<<10))},
				heavyRequest{"the most claims", data(longText), "", jwt(`{}`, mostObjects)})
		}
	}
	add("spendCoins", "many lines", data(`{"items":`+list(`{}`, fullBody/3)+`}`), tooManyValues)
	add("spendCoins", "the most lines", data(`{"items":`+list(`{}`, fullValues)+`,"idempotencyKey":`+longText[:fullBody-3*fullValues]+`"}`), "")
	add("spendCoins", "a wrapper with many keys", data(`{"quantity":`+manyKeys(fullBody)+`}`), tooManyValues)
	add("getWallet", "many includes", data(`{"include":`+list(`""`, fullBody/3)+`}`), tooManyValues)

	const encoded = fullBody * 3 / 4 // what fills a body once it is in base64
	token := base64.RawURLEncoding.EncodeToString([]byte(manyKeys(encoded)))
	add("adminLookup", "many keys in a pageToken", data(`{"uid":"u","pageToken":"`+token+`"}`), "")
	for _, jws := range []heavyRequest{
		{name: "many certificates", body: jwt(`{"alg":"ES256","x5c":`+list(`""`, encoded/3)+`}`, `{}`), refusal: longHeader},
		{name: "many objects in a JWS header", body: jwt(manyObjects(encoded), `{}`), refusal: longHeader},
		{name: "many objects in a JWS payload", body: jwt(`{"alg":"ES256"}`, manyObjects(encoded)), refusal: tooManyValues},
		{name: "a JWS of bad UTF-8", body: jwt(`{"alg":"ES256"}`, `{"environment":"`+strings.Repeat("\xff", encoded)+`"}`), refusal: badText},
		{name: "the fullest JWS", body: jwt(mostObjects, `{"environment":`+longText[:encoded-len(mostObjects)]+`"}`)},
	} {
		receipt := `"store":"app_store","productId":"coins_100","receipt":"` + jws.body + `"`
		add("verifyReceipt", jws.name, data(`{`+receipt+`}`), jws.refusal)
		add("adminLookup", jws.name, data(`{`+receipt+`}`), jws.refusal)
		add("adminCredit", jws.name, data(`{"uid":"u","reason":"r",`+receipt+`}`), jws.refusal)
		add("appStoreNotification", jws.name, `{"signedPayload":"`+jws.body+`"}`, jws.refusal)
	}
	add("appStoreNotification", "many keys", manyKeys(fullBody), tooManyValues)

	push := func(message string) string {
		return `{"message":{"data":"` + base64.StdEncoding.EncodeToString([]byte(message)) + `"}}`
	}
	add("playNotification", "many keys", manyKeys(fullBody), tooManyValues)
	add("playNotification", "many objects in the message", push(manyObjects(encoded)), tooManyValues)
	add("playNotification", "a long token", push(`{"packageName":"`+app+`","subscriptionNotification":{"purchaseToken":`+longText[:encoded]+`"}}`), "")

	add("stripeNotification", "many keys", manyKeys(fullBody), tooManyValues)

	// They take calls in turn, and the text of a catalog has limits of its own.
	for _, function := range []string{"publishCatalog", "adminCatalog"} {
		add(function, "many envelope keys", manyKeys(fullBody), tooManyValues)
		add(function, "a long reason", data(`{"version":0,"reason":`+longText+`}`), "")
	}

	// These never read a body.
	add("adminConsole", "many keys", manyKeys(fullBody), "")
	add("adReward", "many keys", manyKeys(fullBody), "")
	add("publishEvent", "many keys", manyKeys(fullBody), "")
	add("cleanupExpired", "many keys", manyKeys(fullBody), "")
	add("reconcileStores", "many keys", manyKeys(fullBody), "")
	return all
}

func list(element string, n int) string {
	return "[" + strings.Repeat(element+",", n-1) + element + "]"
}

// manyKeys returns an object of about so many bytes.
func manyKeys(size int) string {
	text := []byte(`{"data":0`)
	for i := 0; len(text) < size; i++ {
		text = fmt.Appendf(text, `,"%x":0`, i)
	}
	return string(text) + "}"
}

// manyObjects returns about so many bytes of small objects. Each becomes a map when it is decoded.
func manyObjects(size int) string {
	return `{"alg":"ES256","a":` + list(`{"":0}`, size/len(`{"":0},`)) + `}`
}

var mostObjects = manyObjects(fullValues / 2 * len(`{"":0},`))

func jwt(header, payload string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(header)) + "." + encode([]byte(payload)) + "."
}
