#nullable enable

using System;
using System.Collections.Generic;
using System.Threading.Tasks;

namespace Coinledger
{
    /// <summary>The time that one user stays signed in, and the work that is done as them.</summary>
    internal sealed class Session
    {
        private readonly App app;
        private bool closed;

        public Session(string uid, App app)
        {
            this.app = app;
            Uid = uid;
            Retrier = new Retrier(app.Backoff, app.Clock);
        }

        public string Uid { get; }
        public Retrier Retrier { get; }
        public string? AccountToken { get; set; }

        /// <summary>The latest wallet with every price. The server leaves those out while they still hold.</summary>
        public Wallet? Priced { get; set; }

        public bool Live => !closed && app.CurrentUser() == Uid;

        public void Close()
        {
            closed = true;
            Retrier.Cancel();
        }

        /// <summary>
        /// Calls a function as this user, or throws a <see cref="CoinError"/>. If the account changes meanwhile,
        /// nobody knows whose token went with the call, so its answer is dropped. Every call is safe to repeat.
        /// </summary>
        public async Task<T> Ask<T>(string name, Dictionary<string, object?> data, Func<Fields, T> read)
        {
            try
            {
                if (Live)
                {
                    var result = read(new Fields(await app.Clock.Within(app.Timeouts.CallMs, name, app.Call(name, data))));
                    if (Live) return result;
                }
            }
            catch (Exception error)
            {
                var failure = CoinError.From(error);
                if (failure.Reason == "no_answer") app.Report(failure);
                if (Live) throw failure;
            }
            throw new CoinError("signed_out");
        }

        /// <summary>Runs the work now, and again later for as long as it throws.</summary>
        public Task KeepTrying(string id, Func<Task> work) =>
            Retrier.Run<object?>(id, async () => await app.Tolerate(work()) ? new Step(null) : Again(null));

        /// <summary>Asks for another try, for as long as this user stays.</summary>
        public Step Again(object? value, int retryAfterMs = 0) => Live ? new Step(value, retryAfterMs) : new Step(value);
    }
}
