package deploy

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/coinledger/coinledger/functions"
	"github.com/coinledger/coinledger/shared/ledger/setup"
	"github.com/coinledger/coinledger/shared/platform/redact"
)

// storedSecret is a secret in Secret Manager.
type storedSecret struct {
	exists  bool
	version int           // the newest that is enabled; 0: none
	next    redact.Secret // a value to store as a new version
}

// CleanSecret returns a secret as it was meant, without what an editor or
// PowerShell adds to a file: a byte order mark, UTF-16, and line endings.
func CleanSecret(text []byte) redact.Secret {
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text); err == nil {
		text = decoded
	}
	return redact.Secret(strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")))
}

func distinctSecrets(secrets []setup.Secret) (distinct []setup.Secret) {
	for _, s := range secrets {
		if !hasSecret(distinct, s.Name) {
			distinct = append(distinct, s)
		}
	}
	return distinct
}

func hasSecret(secrets []setup.Secret, name string) bool {
	return slices.ContainsFunc(secrets, func(s setup.Secret) bool { return s.Name == name })
}

// secretsOf lists the secrets that some functions get.
func (d *deployment) secretsOf(fs ...functions.Function) (secrets []setup.Secret) {
	for _, f := range fs {
		if f.Account == setup.Console {
			continue
		}
		secrets = append(secrets, setup.LogKey)
		for _, needs := range d.needsOf(f) {
			secrets = append(secrets, needs.Secrets...)
		}
	}
	return distinctSecrets(secrets)
}

func checkSecret(s setup.Secret, value redact.Secret, source string) error {
	if value == "" {
		return fmt.Errorf("%s is empty; it must hold %s", source, s.About)
	} else if s.Check == nil {
		return nil
	} else if err := s.Check(string(value)); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

func (d *deployment) checkGivenSecrets() error {
	for _, s := range d.Product.Secrets() {
		value, given := d.Request.Secrets[s.Name]
		if !given {
			continue
		} else if !hasSecret(d.secretsOf(d.configured...), s.Name) {
			return fmt.Errorf("--%s was given, but nothing in %s uses it", s.Name, d.ConfigPath)
		} else if err := checkSecret(s, value, "the file of --"+s.Name); err != nil {
			return err
		}
	}
	return nil
}

func (d *deployment) surveySecrets(g *session) {
	d.secrets = map[string]*storedSecret{recordSecret: {}}
	for _, s := range d.secretsOf(d.configured...) {
		d.secrets[s.ID()] = &storedSecret{}
	}
	for _, listed := range ask[[]struct {
		resource
		Labels map[string]string
	}](g, "secrets", "list") {
		stored := d.secrets[listed.id()]
		if stored == nil {
			continue
		}
		stored.exists = true
		if listed.id() == recordSecret {
			d.record = listed.Labels
			continue
		}
		for _, v := range ask[[]secretVersion](g, "secrets", "versions", "list", listed.id()) {
			if v.State == "ENABLED" {
				stored.version = max(stored.version, v.number())
			}
		}
	}
}

type secretVersion struct {
	resource
	State string `json:"state"`
}

func (v secretVersion) number() int {
	n, _ := strconv.Atoi(v.id())
	return n
}

// findSecrets decides which secrets get a new version. Only an option replaces a
// stored secret: a variable may be left over from the sandbox or from another project.
func (d *deployment) findSecrets(g *session) {
	for _, s := range d.secretsOf(d.configured...) {
		stored, given := d.secrets[s.ID()], d.Request.Secrets[s.Name]
		switch {
		case g.err != nil:
		case given != "":
			if stored.version == 0 || given != d.readSecret(g, s, stored.version) {
				stored.next = given
			}
		case stored.version != 0:
		case s.Name == setup.LogKey.Name || d.DryRun:
			key := make([]byte, 32)
			_, _ = rand.Read(key) // never fails
			stored.next = redact.Secret(hex.EncodeToString(key))
		case d.Getenv(s.Variable) != "":
			d.Say("  The %s will be taken from %s.", s.Label, s.Variable)
			stored.next = CleanSecret([]byte(d.Getenv(s.Variable)))
			g.check(checkSecret(s, stored.next, s.Variable))
		case d.AskSecret == nil:
			g.refuse("The first deployment needs a file that holds %s. Run 'coinledger deploy --%s FILE', or put the text in the variable %s.",
				s.About, s.Name, s.Variable)
		case d.Hook != BeforeFirebase: // the other hook asks
			var err error
			stored.next, err = d.AskSecret(g.ctx, s)
			g.check(cmp.Or(err, checkSecret(s, stored.next, "that file")))
		}
	}
}

func (d *deployment) readSecret(g *session, s setup.Secret, version int) redact.Secret {
	answer := ask[struct{ Payload struct{ Data string } }](g, "secrets", "versions", "access", strconv.Itoa(version), "--secret="+s.ID())
	value, err := base64.URLEncoding.DecodeString(answer.Payload.Data)
	g.check(err)
	return CleanSecret(value)
}

func (d *deployment) createSecret(g *session, id string) {
	if stored := d.secrets[id]; !stored.exists {
		g.do("secrets", "create", id, "--replication-policy=automatic", "--labels="+managedBy)
		stored.exists = true
	}
}

func (d *deployment) deploySecrets(g *session) {
	for _, s := range d.secretsOf(d.configured...) {
		if stored := d.secrets[s.ID()]; stored.next != "" {
			d.createSecret(g, s.ID())
			added := send[secretVersion](g, []byte(stored.next), "secrets", "versions", "add", s.ID(), "--data-file=-")
			stored.version, stored.next = max(added.number(), stored.version+1), "" // a dry run gets no answer
		}
		for _, a := range databaseAccounts {
			if slices.ContainsFunc(d.configured, func(f functions.Function) bool { return f.Account == a && hasSecret(d.secretsOf(f), s.Name) }) {
				g.do("secrets", "add-iam-policy-binding", s.ID(), "--member="+d.member(a), "--role=roles/secretmanager.secretAccessor", "--condition=None")
			}
		}
	}
}

// secretsFlag gives a function numbered versions, never "latest": a key may have
// to change together with its id, which is in the configuration.
func (d *deployment) secretsFlag(f functions.Function) string {
	var pairs []string
	for _, s := range d.secretsOf(f) {
		pairs = append(pairs, fmt.Sprintf("%s=%s:%d", s.Variable, s.ID(), d.secrets[s.ID()].version))
	}
	if pairs == nil {
		return "--clear-secrets"
	}
	return "--set-secrets=" + strings.Join(pairs, ",")
}
