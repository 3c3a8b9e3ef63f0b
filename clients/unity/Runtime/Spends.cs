#nullable enable

using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Threading.Tasks;

namespace Coinledger
{
    /// <summary>Keeps each spend's idempotency key from before it is sent until the app has its answer.</summary>
    internal sealed class Spends
    {
        // An open spend may have been charged, so none is ever dropped to make room.
        private const int MaxOpenSpends = 50;

        private readonly App app;
        private readonly Func<SpendUpdate, Task>? onSpend;
        private readonly SavedList<SavedSpend> saved;

        public Spends(App app, Func<SpendUpdate, Task>? onSpend)
        {
            this.app = app;
            this.onSpend = onSpend;
            saved = new(app, "coinledger.spends", SavedSpend.FromJson);
        }

        public async Task<SpendUpdate> Spend(
            Session session, Dictionary<string, int> items, Amounts? expectedTotal, Amounts? expectedGives, DateTimeOffset? expiresAt)
        {
            var id = Json.Write(new object[] { session.Uid, new SortedDictionary<string, int>(items, StringComparer.Ordinal) });
            var expiry = expiresAt?.UtcDateTime.ToString("o", CultureInfo.InvariantCulture);
            var spend = new SavedSpend(id, session.Uid, Guid.NewGuid().ToString("N"), items, expectedTotal, expectedGives, expiry);
            var update = await Start(session, spend, isSaved: false);
            // An older spend of the same items has just expired, which doesn't answer this one.
            var older = update.Key != spend.Key && update.State == SpendState.Declined && update.Reason == "expired";
            var inTime = expiresAt == null || expiresAt > DateTimeOffset.UtcNow;
            return older && inTime ? await Start(session, spend, isSaved: false) : update;
        }

        public Task Resume(Session session) => session.KeepTrying("saved spends", async () =>
        {
            var own = (await saved.All()).Where(spend => spend.Uid == session.Uid);
            await Task.WhenAll(own.Select(spend => Start(session, spend, isSaved: true)));
        });

        private Task<SpendUpdate> Start(Session session, SavedSpend spend, bool isSaved)
        {
            var progress = new Progress(spend) { Saved = isSaved };
            return session.Retrier.Run<SpendUpdate>($"spend {spend.Id}", () => Attempt(session, progress));
        }

        private async Task<Step> Attempt(Session session, Progress progress)
        {
            if (progress.Refusal != null) return await NotCharged(session, progress, progress.Refusal);
            if (!progress.Saved && !await Save(progress)) return await NotCharged(session, progress, new CoinError("not_saved"));
            var spend = progress.Spend;
            SpendUpdate charge;
            try
            {
                charge = await session.Ask("spendCoins", spend.Data(), result => new SpendUpdate(spend.Key, spend.Items, SpendState.Charged)
                {
                    Charged = result.Totals("charged"),
                    Balances = result.Totals("balances"),
                    EntryId = result.Text("entryId"),
                    Given = result.Amount("given"),
                });
            }
            catch (CoinError error)
            {
                return await NotCharged(session, progress, error);
            }
            if (!progress.HandedOver) await Tell(session, progress, charge);
            return progress.HandedOver && await Close(spend.Key) ? new Step(charge) : session.Again(charge);
        }

        private async Task<Step> NotCharged(Session session, Progress progress, CoinError error)
        {
            var spend = progress.Spend;
            if (error.Terminal) progress.Refusal = error;
            if (error.InnerException is TimeoutError timeout) progress.LateCalls.Add(timeout.Late);
            // A spend that is still saved may yet be charged, so it isn't declined until it is gone.
            var declined = error.Terminal && await Close(spend.Key);
            var state = declined ? SpendState.Declined : SpendState.Pending;
            var update = new SpendUpdate(spend.Key, spend.Items, state, error.Reason) { Details = error.Details };
            await Tell(session, progress, update);
            if (!declined) return session.Again(update, error.RetryAfterMs);
            foreach (var late in progress.LateCalls) _ = app.Tolerate(ReopenIfCharged(session, spend, late));
            return new Step(update);
        }

        /// <summary>
        /// Saves a spend, or takes over the open one for the same items. It throws only if the spend is certainly
        /// not saved, since a later launch sends whatever is.
        /// </summary>
        private async Task<bool> Save(Progress progress)
        {
            var writing = false;
            try
            {
                await saved.Update(spends =>
                {
                    var open = spends.Find(spend => spend.Id == progress.Spend.Id);
                    if (open == null && spends.Count(spend => spend.Uid == progress.Spend.Uid) >= MaxOpenSpends)
                    {
                        throw new InvalidOperationException($"{MaxOpenSpends} spends are still waiting for the server");
                    }
                    writing = true;
                    if (open == null) spends.Add(progress.Spend);
                    else progress.Spend = open;
                });
                progress.Saved = true;
            }
            catch (Exception error)
            {
                progress.MaybeSaved |= writing && error is TimeoutError;
                if (!progress.MaybeSaved) throw;
                app.Report(error);
            }
            return progress.Saved;
        }

        // A call that timed out can arrive after the refusal, and be charged. The player must then get the items.
        // Its own id keeps it apart from a new spend of them.
        private async Task ReopenIfCharged(Session session, SavedSpend spend, Task<bool> lateCall)
        {
            if (await lateCall) await Start(session, spend.WithId(spend.Key), isSaved: false);
        }

        private async Task Tell(Session session, Progress progress, SpendUpdate update)
        {
            if (session.Live) await app.Tolerate(app.Clock.Within(app.Timeouts.DeviceMs, "onSpend", CallApp()));

            async Task CallApp()
            {
                if (onSpend != null) await onSpend(update);
                if (update.State == SpendState.Charged) progress.HandedOver = true;
            }
        }

        /// <summary>Removes a spend, and says whether that worked.</summary>
        private Task<bool> Close(string key) => app.Tolerate(saved.Remove(spend => spend.Key == key));

        /// <summary>What this launch knows of a spend, from one try to the next.</summary>
        private sealed class Progress
        {
            public Progress(SavedSpend spend) => Spend = spend;

            public SavedSpend Spend { get; set; }
            public bool Saved { get; set; }

            /// <summary>A write of it timed out, so it may be in the storage all the same.</summary>
            public bool MaybeSaved { get; set; }
            public CoinError? Refusal { get; set; }

            /// <summary><c>onSpend</c> has returned from the charge, perhaps after its deadline.</summary>
            public bool HandedOver { get; set; }

            /// <summary>Calls that timed out, and may still reach the server.</summary>
            public List<Task<bool>> LateCalls { get; } = new();
        }
    }
}
