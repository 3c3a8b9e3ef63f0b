package setup

// Trigger says what calls a function. Whatever it is, the call arrives as an HTTP request.
type Trigger struct {
	Kind TriggerKind

	Schedule   string // for OnSchedule: a cron line, in UTC
	Topic      string // for OnMessage
	Publisher  string // for OnMessage: the address of the service account that may publish
	Collection string // for OnCreate: a collection's path, as in "coinWallets/{uid}/ledger"
}

// TriggerKind is a way to be called.
type TriggerKind int

// The kinds of Trigger. IAM lets anyone reach the first three.
const (
	Callable   TriggerKind = iota + 1 // apps and operators call it, and it checks their Firebase sign-in
	Webhook                           // another company's servers call it, and it checks their signature
	Page                              // browsers load it
	Private                           // the studio's servers call it, if IAM names them
	OnSchedule                        // Cloud Scheduler calls it
	OnMessage                         // Eventarc calls it for each message on a Pub/Sub topic, until it succeeds
	OnCreate                          // Eventarc calls it for each new Firestore document, until it succeeds
)

// Public reports whether IAM lets anyone call the function.
func (t Trigger) Public() bool { return t.Kind == Callable || t.Kind == Webhook || t.Kind == Page }

// Eventarc reports whether Eventarc calls the function.
func (t Trigger) Eventarc() bool { return t.Kind == OnMessage || t.Kind == OnCreate }
