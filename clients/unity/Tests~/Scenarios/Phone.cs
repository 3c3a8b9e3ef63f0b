using System.Net;
using System.Net.Sockets;
using System.Text;
using Coinledger.Sandbox;

namespace Coinledger.Tests;

/// <summary>What outlives a launch: the disk, the store's queue, and a record of what the app did.</summary>
internal sealed class Phone
{
    public static readonly string Url =
        Environment.GetEnvironmentVariable("COINLEDGER_SANDBOX") ?? throw new InvalidOperationException("run the tests with check.sh");
    public static readonly FakeStore Sandbox = new(Url, Coinledger.Store.GooglePlay, "controls");

    private readonly MainThread mainThread;
    private TaskCompletionSource released = new();

    public Phone(Store store, MainThread mainThread)
    {
        this.mainThread = mainThread;
        User = Alice;
        Store = new FakeStore(Url, store, Alice);
        Clock = new SimulatedClock(mainThread);
    }

    public string Alice { get; } = $"alice-{Guid.NewGuid()}";
    public string Bob { get; } = $"bob-{Guid.NewGuid()}";
    public string? User { get; set; }
    public FakeStore Store { get; }
    public SimulatedClock Clock { get; }
    public Dictionary<string, string> Disk { get; set; } = [];
    public List<Dictionary<string, object?>> Faults { get; } = [];

    public Dictionary<string, int> Calls { get; } = [];
    public object? Sent { get; private set; }
    public List<PurchaseUpdate> Purchases { get; } = [];
    public List<SpendUpdate> Spends { get; } = [];
    public List<string> Errors { get; } = [];
    public Wallet? Wallet { get; private set; }
    public int? SavedAtOnSpend { get; private set; }
    public bool LeftMainThread { get; private set; }

    public static Call CallAs(string? uid) => HttpCall.Create(Url, async () => uid == null ? null : await Sandbox.IdToken(uid));

    /// <summary>Runs <paramref name="use"/> against a loopback server that has one answer, and returns the request's headers too.</summary>
    public static async Task<(object? Result, string Headers)> WithServer(long status, string body, Func<string, Task<object?>> use)
    {
        using var server = new TcpListener(IPAddress.Loopback, 0);
        server.Start();
        var result = use($"http://{server.LocalEndpoint}");
        using var connection = await server.AcceptTcpClientAsync();
        using var reader = new StreamReader(connection.GetStream());
        var headers = new StringBuilder();
        while (await reader.ReadLineAsync() is { Length: > 0 } line) headers.AppendLine(line);
        var response = $"HTTP/1.1 {status} Any\r\nConnection: close\r\nContent-Length: {body.Length}\r\n\r\n{body}";
        await connection.GetStream().WriteAsync(Encoding.UTF8.GetBytes(response));
        return (await result, headers.ToString());
    }

    public CoinClient<FakePurchase> NewClient(IEnumerable<Include>? include, IEnumerable<string>? ids, Timeouts? timeouts)
    {
        var client = new CoinClient<FakePurchase>(
            call: (name, data) => Supply(name, fault => Clock.Request(Send(name, data, fault))),
            currentUser: () => User,
            finish: purchase => Supply("finish", _ => Clock.Request(() => Coinledger.Clock.Succeeds(Store.Finish(purchase)))),
            storage: new KeyValueStorage(
                getItem: key => Supply("getItem", _ => Task.FromResult(Disk.GetValueOrDefault(key))),
                setItem: (key, value) => Supply("setItem", _ => Task.FromResult(Disk[key] = value))),
            onWallet: wallet =>
            {
                FaultOf("onWallet");
                Wallet = wallet;
            },
            onPurchase: update => Purchases.Add(FaultOf("onPurchase") == null ? update : throw new IOException("onPurchase failed")),
            onSpend: update => Supply("onSpend", _ =>
            {
                Spends.Add(update);
                return Task.FromResult(SavedAtOnSpend = Saved("spends").Count);
            }),
            onError: error => Errors.Add(error.Message),
            include: include,
            ids: ids,
            timeouts: timeouts);
        client.Clock.Delay = Clock.Delay;
        return client;
    }

    public List<object?> Saved(string name) => (List<object?>)Json.Parse(Disk.GetValueOrDefault($"coinledger.{name}", "[]"))!;

    public void Release()
    {
        var stalled = released;
        released = new();
        stalled.SetResult();
    }

    private Func<Task<object?>> Send(string name, Dictionary<string, object?> data, Fields fault)
    {
        Sent = data;
        var call = CallAs(User);
        if (fault.Number("status") is not long status) return () => call(name, data);
        Task<object?> CallAt(string url) => HttpCall.Create(url, () => Task.FromResult<string?>(null))(name, data);
        return async () => (await WithServer(status, fault.Text("body"), CallAt)).Result;
    }

    /// <summary>Counts a call, and returns the fault that applies to it.</summary>
    private Dictionary<string, object?>? FaultOf(string name)
    {
        LeftMainThread |= SynchronizationContext.Current != mainThread;
        Calls[name] = Calls.GetValueOrDefault(name) + 1;
        var fault = Faults.Find(fault => name.Equals(fault["to"]) && fault.GetValueOrDefault("times") is not 0L);
        if (fault?.GetValueOrDefault("skip") is long skip and > 0)
        {
            fault["skip"] = skip - 1;
            return null;
        }
        if (fault?.GetValueOrDefault("times") is long times) fault["times"] = times - 1;
        return fault;
    }

    private async Task<T> Supply<T>(string name, Func<Fields, Task<T>> work)
    {
        var fault = new Fields(FaultOf(name));
        var mode = fault["mode"] as string;
        var failure = new HttpError(500, $"{name} failed", fault["details"]);
        if (mode == "fail") throw failure;
        if (mode == "switchUser") User = Bob;
        if (mode == "stall") await released.Task;
        var result = await work(fault);
        if (mode == "stallAnswer") await released.Task;
        return mode == "loseAnswer" ? throw failure : result;
    }
}
