using System.Runtime.CompilerServices;
using Coinledger.Sandbox;

namespace Coinledger.Tests;

/// <summary>Runs one scenario of clients/scenarios/scenarios.json. The README beside that file explains its steps.</summary>
internal sealed class Run(Phone phone, Dictionary<string, object?> variables)
{
    private CoinClient<FakePurchase>? app;
    private FakePurchase? purchase;
    private StrongBox<object?> result = new();

    public static async Task Scenario(Fields scenario, MainThread mainThread)
    {
        foreach (var set in scenario.List("each").DefaultIfEmpty(new Fields(null)))
        {
            await Phone.Sandbox.Control("notifications", new() { ["mode"] = "drop" });
            var variables = set.Values.ToDictionary();
            var phone = new Phone(Names.ToStore((string)Values.Fill(scenario["store"] ?? "google_play", variables)!), mainThread);
            (variables["alice"], variables["bob"]) = (phone.Alice, phone.Bob);
            await new Run(phone, variables).Steps(scenario["steps"]);
            Checks.That(!phone.LeftMainThread, "one of the app's functions was called off the main thread");
        }
    }

    private static IEnumerable<string>? Texts(object? list) => (list as List<object?>)?.Cast<string>();

    private static IEnumerable<Include>? Includes(Fields arg) => Texts(arg["include"])?.Select(name => Enum.Parse<Include>(name, true));

    private static async Task<Fields> StoredWallet(string uid) => new(await Phone.Sandbox.Control($"wallet?uid={uid}"));

    private static async Task<object> Ledger(string uid) =>
        (await StoredWallet(uid)).List("entries").Select(entry => entry.Number("paid") + entry.Number("free")).Reverse();

    private async Task Steps(object? steps)
    {
        foreach (var step in (List<object?>)steps!)
        {
            var (name, argument) = step is string bare ? new(bare, null) : new Fields(step).Values.Single();
            await Step(name, Values.Fill(argument, variables));
            await phone.Clock.Idle();
        }
    }

    private async Task Step(string name, object? value)
    {
        var fields = value as Dictionary<string, object?> ?? [];
        var arg = new Fields(fields);
        switch (name)
        {
            case "start":
                app?.Dispose();
                phone.Clock.CancelTimers();
                var limits = arg.Child("timeouts");
                var timeouts = limits.Number("callMs") is long callMs ? new Timeouts((int)callMs, (int)limits.Number("deviceMs")!) : null;
                app = phone.NewClient(Includes(arg), Texts(arg["ids"]), timeouts);
                break;
            case "launch":
                var queue = await phone.Store.Unfinished();
                await Step("start", value);
                Call(() => Task.WhenAll([app!.Resume(), .. queue.Select(p => app.Deliver(p, p))]));
                break;
            case "resume":
                Call(app!.Resume);
                break;
            case "accountToken":
                Call(app!.AccountToken);
                break;
            case "startCheckout":
                Call(() => app!.StartCheckout(arg.Text("productId"), (int)(arg.Number("quantity") ?? 1)));
                break;
            case "forgetAnswers":
                Call(app!.ForgetAnswers);
                break;
            case "dispose":
                app!.Dispose();
                break;
            case "getWallet":
                Call(() => app!.GetWallet(Includes(arg), Texts(arg["ids"])));
                break;
            case "deliver":
                var receipt = arg["receipt"] as string ?? purchase!.Receipt;
                var delivery = new Purchase(purchase!.Store, purchase.ProductId, receipt, purchase.TransactionId, purchase.PackageName);
                Call(() => app!.Deliver(delivery, purchase), arg.Number("times"));
                break;
            case "spend":
                var items = arg.Map("items", (lines, id) => (int)lines.Number(id)!);
                DateTimeOffset? expiresAt = arg.Number("expiresInMs") is long ms ? DateTimeOffset.Now.AddMilliseconds(ms) : null;
                Call(() => app!.Spend(items, arg.Amount("expectedTotal"), expiresAt, arg.Amount("expectedGives")), arg.Number("times"));
                break;
            case "balancesAt":
                Call(() => Task.FromResult(WalletDocument.BalancesAt(
                    (Dictionary<string, object?>?)arg["wallet"], arg.Time("time")!.Value,
                    text => DateTimeOffset.Parse((string)text, System.Globalization.CultureInfo.InvariantCulture))));
                break;
            case "reverse":
                var newest = new Fields(await Phone.Sandbox.Control($"wallet?uid={phone.Alice}")).List("entries")[0];
                var support = new Fields(await Phone.Sandbox.Control(
                    "token", new Dictionary<string, object?> { ["uid"] = $"support-{phone.Alice}", ["operator"] = true, ["allowance"] = 1000 }));
                await HttpCall.Create(Phone.Url, () => Task.FromResult<string?>(support.Text("idToken")))("adminAdjust", new()
                {
                    ["uid"] = phone.Alice,
                    ["idempotencyKey"] = $"{Guid.NewGuid()}",
                    ["reason"] = "test",
                    ["reverse"] = newest.Text("id"),
                });
                break;
            case "signIn":
                phone.User = (string?)value;
                break;
            case "buy":
                var token = new Fields(await Phone.CallAs(phone.Alice)("getWallet", [])).Text("accountToken");
                purchase = await phone.Store.Buy(
                    arg.Text("productId"), token, pending: arg["pending"] is true, country: (string?)arg["country"], price: (string?)arg["price"],
                    currency: (string?)arg["currency"], days: (int?)arg.Number("days"));
                (variables["id"], variables["receipt"], variables["token"]) = (purchase.Id, purchase.Receipt, token);
                break;
            case "grant":
                fields.TryAdd("uid", phone.Alice);
                await Phone.CallAs(null)("grantCoins", new(fields) { ["idempotencyKey"] = $"{Guid.NewGuid()}", ["reason"] = "test" });
                break;
            case "publish":
                await Phone.CallAs(null)("publishCatalog", new() { ["catalog"] = File.ReadAllText($"../scenarios/{value}") });
                break;
            case "advanceClock":
                await Phone.Sandbox.AdvanceClock((long)value!);
                break;
            case "control":
                await Phone.Sandbox.Control(arg.Text("name"), arg.Child("data").Values.ToDictionary());
                break;
            case "disk":
                phone.Disk = fields.Keys.ToDictionary(key => key, arg.Text);
                break;
            case "age":
                var age = TimeSpan.FromHours((long)value!);
                EditSaved("answers", "at", (json, field) => json.Number(field) - (long)age.TotalMilliseconds);
                EditSaved("spends", "expiresAt", (json, field) => (json.Time(field) - age)?.ToString("o"));
                break;
            case "fault":
                phone.Faults.Add(fields);
                break;
            case "repair":
                phone.Faults.Clear();
                break;
            case "release":
                phone.Release();
                break;
            case "wait":
                await phone.Clock.Advance(value as long? ?? phone.Clock.NextTimer!.Value);
                break;
            case "repeat":
                var counted = Enumerable.Range(1, (int)(arg.Number("times") ?? 0)).Select(i => new Fields(new Dictionary<string, long> { ["i"] = i }));
                foreach (var set in arg.List("each").Concat(counted))
                {
                    foreach (var (variable, setting) in set.Values) variables[variable] = setting;
                    await Steps(arg["steps"]);
                }
                break;
            case "expect":
                foreach (var (fact, want) in fields)
                {
                    var got = Values.Encode(await Fact(fact));
                    Checks.That(Values.Matches(Json.Parse(got), want), $"{fact} is {got}, want {Json.Write(want)}");
                }
                break;
            default:
                throw new InvalidOperationException($"unknown step {name}");
        }
    }

    private void EditSaved(string list, string field, Func<Fields, string, object?> edit)
    {
        var records = phone.Saved(list).Cast<Dictionary<string, object?>>().ToList();
        records.ForEach(record => record[field] = edit(new Fields(record), field));
        phone.Disk[$"coinledger.{list}"] = Json.Write(records);
    }

    private void Call(Func<Task> method) => Call(async () =>
    {
        await method();
        return (object?)null;
    });

    /// <summary>Calls one of the client's methods without waiting for it, since it may stall.</summary>
    private void Call<T>(Func<Task<T>> method, long? times = null)
    {
        for (var i = 0; i < (times ?? 1); i++) _ = Record(result = new("waiting"));

        async Task Record(StrongBox<object?> outcome)
        {
            try
            {
                outcome.Value = await method();
            }
            catch (Exception error)
            {
                outcome.Value = new { Threw = error.Message };
            }
        }
    }

    private async Task<object?> Fact(string name) => name switch
    {
        "ledger" => await Ledger(phone.Alice),
        "bobsLedger" => await Ledger(phone.Bob),
        "balances" => (await StoredWallet(phone.Alice))["balances"],
        "queued" => (await phone.Store.Unfinished()).Count,
        "sold" => await Phone.Sandbox.Control($"purchases?device={phone.Alice}"),
        "calls" => phone.Calls,
        "sent" => phone.Sent,
        "purchases" => phone.Purchases,
        "purchase" => phone.Purchases.LastOrDefault(),
        "spends" => phone.Spends,
        "spend" => phone.Spends.LastOrDefault(),
        "wallet" => phone.Wallet,
        "spendKeys" => phone.Spends.DistinctBy(spend => spend.Key).Count(),
        "savedAtOnSpend" => phone.SavedAtOnSpend,
        "result" => result.Value,
        "errors" => string.Join('\n', phone.Errors),
        "saved" => new { Receipts = phone.Saved("receipts").Count, Answers = phone.Saved("answers").Count, Spends = phone.Saved("spends").Count },
        "disk" => string.Join('\n', phone.Disk.Values),
        "nextTimer" => phone.Clock.NextTimer,
        "differentWaits" => phone.Clock.Waits.Count,
        _ => throw new InvalidOperationException($"unknown fact {name}"),
    };
}
