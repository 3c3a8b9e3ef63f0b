#nullable enable

using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;

namespace Coinledger
{
    /// <summary>
    /// Reads a JSON object. A field of the wrong type throws, and the call then counts as not answered:
    /// a proxy's 200 must not finish a purchase or settle a spend.
    /// </summary>
    internal sealed class Fields
    {
        private readonly Dictionary<string, object?> values = new();

        /// <summary>Null reads as an empty object.</summary>
        public Fields(object? json)
        {
            if (json == null) return;
            foreach (DictionaryEntry field in json as IDictionary ?? throw new FormatException("expected a JSON object"))
            {
                values[(string)field.Key] = field.Value;
            }
        }

        public IReadOnlyDictionary<string, object?> Values => values;

        public object? this[string name] => values.TryGetValue(name, out var value) ? value : null;

        public static FormatException Bad(string name) => new($"{name} is missing, or has the wrong type");

        public string Text(string name) => this[name] as string ?? throw Bad(name);

        public string? OptionalText(string name) => this[name] == null ? null : Text(name);

        public long? Number(string name) => this[name] switch
        {
            null => null,
            long number => number,
            int number => number,
            double number => checked((long)number),
            _ => throw Bad(name),
        };

        public DateTimeOffset? Time(string name) =>
            this[name] == null ? null : DateTimeOffset.Parse(Text(name), CultureInfo.InvariantCulture);

        /// <summary>Reads a number of coins, or totals by currency.</summary>
        public Amounts? Amount(string name) => this[name] switch
        {
            null => null,
            IDictionary => new Amounts(Map(name, (totals, currency) => totals.Number(currency) ?? 0)),
            _ => (Amounts)(Number(name) ?? 0),
        };

        /// <summary>Reads totals by currency that must be there, with <c>coins</c>.</summary>
        public Amounts Totals(string name) => Child(name)["coins"] == null ? throw Bad(name) : Amount(name)!;

        public Fields Child(string name) => new(this[name]);

        public List<Fields> List(string name) => this[name] switch
        {
            null => new List<Fields>(),
            IList list => list.Cast<object?>().Select(item => new Fields(item)).ToList(),
            _ => throw Bad(name),
        };

        public Dictionary<string, T> Map<T>(string name, Func<Fields, string, T> read)
        {
            var child = Child(name);
            return child.values.Keys.ToDictionary(id => id, id => read(child, id));
        }
    }
}
