package stripesim

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const sessionLifetime = 24 * time.Hour

var listIndex = regexp.MustCompile(`\[[0-9]*\]$`)

// apiError is the body of a refusal.
type apiError struct {
	status  int
	Type    string `json:"type"`
	Code    string `json:"code,omitempty"`
	Param   string `json:"param,omitempty"`
	Message string `json:"message"`
}

func invalid(status int, code, param, format string, args ...any) *apiError {
	return &apiError{status, "invalid_request_error", code, param, fmt.Sprintf(format, args...)}
}

func (s *Sim) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm() // a parameter that can't be read is then missing
	form := url.Values{}
	for name, values := range r.Form { // expand[0] and expand[] are the same
		name = listIndex.ReplaceAllString(name, "")
		form[name] = append(form[name], values...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	answer, refusal := s.serve(r, form)
	w.Header().Set("Content-Type", "application/json")
	if refusal != nil {
		w.WriteHeader(refusal.status)
		answer = object{"error": refusal}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (s *Sim) serve(r *http.Request, form url.Values) (object, *apiError) {
	route := r.Method + " " + r.URL.Path
	sessionID, isSession := strings.CutPrefix(route, "GET /v1/checkout/sessions/")
	priceID, isPrice := strings.CutPrefix(route, "GET /v1/prices/")
	switch {
	case s.down:
		return nil, &apiError{status: http.StatusInternalServerError, Type: "api_error", Message: "An unknown error occurred"}
	case r.Header.Get("Authorization") != "Bearer "+Key:
		return nil, invalid(http.StatusUnauthorized, "", "", "Invalid API Key provided")
	case route == "POST /v1/checkout/sessions":
		return s.create(form)
	case isSession && s.byID[sessionID] != nil:
		return s.expand(s.byID[sessionID], form["expand"]), nil
	case isSession:
		return nil, invalid(http.StatusNotFound, "resource_missing", "", "No such checkout.session: %s", sessionID)
	case isPrice && !s.price(priceID).Missing:
		return s.priceObject(priceID), nil
	case isPrice:
		return nil, invalid(http.StatusNotFound, "resource_missing", "price", "No such price: '%s'", priceID)
	case route == "GET /v1/checkout/sessions":
		return s.listOfPayment(form, func(c *session) []object { return []object{c.fields} })
	case route == "GET /v1/refunds":
		return s.listOfPayment(form, func(c *session) []object { return c.refunds })
	case route == "GET /v1/disputes":
		return s.listOfPayment(form, func(c *session) []object { return c.disputes })
	case route == "GET /v1/events":
		return s.listEvents(form)
	}
	return nil, invalid(http.StatusNotFound, "", "", "Unrecognized request URL (%s)", route)
}

func (s *Sim) create(form url.Values) (object, *apiError) {
	priceID := form.Get("line_items[0][price]")
	quantity, _ := strconv.ParseInt(form.Get("line_items[0][quantity]"), 10, 64)
	price := s.price(priceID)
	switch total := price.Amount * quantity; {
	case form.Get("mode") != "payment" || priceID == "" || form.Get("success_url") == "" || quantity < 1:
		return nil, invalid(http.StatusBadRequest, "parameter_missing", "", "A payment needs mode, success_url, a price and a quantity.")
	case price.Missing:
		return nil, invalid(http.StatusBadRequest, "resource_missing", "line_items[0][price]", "No such price: '%s'", priceID)
	case price.Archived || price.Recurring:
		return nil, invalid(http.StatusBadRequest, "", "line_items[0][price]", "The price specified is inactive or recurring.")
	case total > 99_999_999:
		return nil, invalid(http.StatusBadRequest, "amount_too_large", "", "The Checkout Session's total amount due must be no more than $999,999.99.")
	}
	metadata := map[string]string{}
	for name := range form {
		if key, ok := strings.CutPrefix(name, "metadata["); ok {
			metadata[strings.TrimSuffix(key, "]")] = form.Get(name)
		}
	}
	c := s.open(priceID, quantity, metadata)
	c.fields["success_url"], c.fields["cancel_url"] = form.Get("success_url"), form.Get("cancel_url")
	c.fields["allow_promotion_codes"] = form.Get("allow_promotion_codes") == "true"
	if reference := form.Get("client_reference_id"); reference != "" {
		c.fields["client_reference_id"] = reference
	}
	return c.fields, nil
}

func (s *Sim) open(priceID string, quantity int64, metadata map[string]string) *session {
	price, prefix := s.price(priceID), "cs_live"
	if s.options.Test {
		prefix = "cs_test"
	}
	c := &session{price: priceID, quantity: quantity, fields: s.newObject("checkout.session", prefix, object{
		"mode": "payment", "status": "open", "payment_status": "unpaid", "payment_intent": nil, "customer_details": nil, "client_reference_id": nil,
		"amount_subtotal": price.Amount * quantity, "amount_total": price.Amount * quantity, "currency": price.Currency,
		"metadata": metadata, "expires_at": s.options.Now().Add(sessionLifetime).Unix(),
	})}
	c.fields["url"] = s.pageURL + c.id()
	s.sessions, s.byID[c.id()] = append(s.sessions, c), c
	return c
}

func (c *session) id() string { return c.fields["id"].(string) }

func (s *Sim) expand(c *session, names []string) object {
	fields := maps.Clone(c.fields)
	if slices.Contains(names, "payment_intent") && c.intent != nil {
		intent := maps.Clone(c.intent)
		intent["latest_charge"], fields["payment_intent"] = "ch_"+c.id(), intent
		if slices.Contains(names, "payment_intent.latest_charge") {
			charge := object{
				"id": intent["latest_charge"], "object": "charge", "paid": c.state() == "paid", "amount_refunded": c.refunded(), "disputed": len(c.disputes) > 0,
			}
			if slices.Contains(names, "payment_intent.latest_charge.refunds") {
				charge["refunds"], _ = page(nil, c.refunds) // the default page can't be refused
			}
			intent["latest_charge"] = charge
		}
	}
	if slices.Contains(names, "line_items") {
		item := object{"id": "li_" + c.id(), "object": "item", "quantity": c.quantity, "price": s.priceObject(c.price), "amount_total": c.fields["amount_total"]}
		fields["line_items"] = object{"object": "list", "has_more": false, "data": []object{item}}
	}
	return fields
}

func (s *Sim) priceObject(id string) object {
	p, kind := s.price(id), "one_time"
	if p.Recurring {
		kind = "recurring"
	}
	return object{"id": id, "object": "price", "active": !p.Archived, "type": kind, "unit_amount": p.Amount, "currency": p.Currency, "livemode": !s.options.Test}
}

func (s *Sim) listOfPayment(form url.Values, of func(*session) []object) (object, *apiError) {
	var found []object
	for _, c := range s.sessions {
		if wanted := form.Get("payment_intent"); wanted == "" || c.fields["payment_intent"] == wanted {
			found = append(found, of(c)...)
		}
	}
	return page(form, found)
}

func (s *Sim) listEvents(form url.Values) (object, *apiError) {
	const keptFor, maxTypes = 30 * 24 * time.Hour, 20
	if len(form["types"]) > maxTypes {
		return nil, invalid(http.StatusBadRequest, "", "types", "You may pass at most 20 types.")
	}
	from, _ := strconv.ParseInt(form.Get("created[gte]"), 10, 64)
	to, noEnd := strconv.ParseInt(form.Get("created[lte]"), 10, 64)
	from = max(from, s.options.Now().Add(-keptFor).Unix())
	var found []object
	for _, e := range s.events {
		at := e["created"].(int64)
		if at >= from && (noEnd != nil || at <= to) && (form["types"] == nil || slices.Contains(form["types"], e["type"].(string))) {
			found = append(found, e)
		}
	}
	return page(form, found)
}

// page answers with part of a list, newest first.
func page(form url.Values, oldestFirst []object) (object, *apiError) {
	limit, err := strconv.Atoi(form.Get("limit"))
	if err != nil {
		limit = 10
	}
	if limit < 1 || limit > 100 {
		return nil, invalid(http.StatusBadRequest, "parameter_invalid_integer", "limit", "limit must be from 1 to 100.")
	}
	data := append([]object{}, oldestFirst...)
	slices.Reverse(data)
	if after := form.Get("starting_after"); after != "" {
		i := slices.IndexFunc(data, func(o object) bool { return o["id"] == after })
		if i < 0 {
			return nil, invalid(http.StatusBadRequest, "resource_missing", "starting_after", "No such object: '%s'", after)
		}
		data = data[i+1:]
	}
	return object{"object": "list", "has_more": len(data) > limit, "data": data[:min(limit, len(data))]}, nil
}
