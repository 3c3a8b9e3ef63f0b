#nullable enable

using System;
using System.Collections.Generic;
using System.Net;
using System.Net.Http;
using System.Text;
using System.Threading.Tasks;

namespace Coinledger
{
    /// <summary>An answer other than 2xx, with the server's <c>details</c> if it gave any.</summary>
    public sealed class HttpError : Exception
    {
        public HttpError(int status, string message, object? details = null) : base($"HTTP {status}: {message}")
        {
            Status = status;
            Details = details;
        }

        public int Status { get; }
        public object? Details { get; }
    }

    /// <summary>
    /// Calls the functions, in production and in the sandbox. Firebase's own Functions SDK for Unity can't be used:
    /// it drops an error's details, which say whether a purchase may be finished.
    /// </summary>
    public static class HttpCall
    {
        // As long as Firebase's SDKs wait.
        private static readonly HttpClient Client =
            new(new HttpClientHandler { AutomaticDecompression = DecompressionMethods.GZip }) { Timeout = TimeSpan.FromSeconds(70) };

        /// <param name="baseUrl"><c>https://REGION-PROJECT.cloudfunctions.net</c>, or the sandbox's URL.</param>
        /// <param name="idToken">Gives the current user's Firebase ID token.</param>
        /// <param name="appCheckToken">Gives an App Check token, if you enforce App Check.</param>
        public static Call Create(string baseUrl, Func<Task<string?>> idToken, Func<Task<string?>>? appCheckToken = null) =>
            async (name, data) =>
            {
                var appCheck = appCheckToken == null ? null : await appCheckToken();
                var body = new Dictionary<string, object?> { ["data"] = data };
                return (await Request(baseUrl, name, body, await idToken(), appCheck))["result"];
            };

        /// <summary>Posts the body as JSON, or with no body sends a GET.</summary>
        internal static async Task<Fields> Request(string baseUrl, string path, object? body, string? idToken = null, string? appCheck = null)
        {
            var url = $"{baseUrl.TrimEnd('/')}/{path}";
            using var request = new HttpRequestMessage(body == null ? HttpMethod.Get : HttpMethod.Post, url);
            if (body != null) request.Content = new StringContent(Json.Write(body), Encoding.UTF8, "application/json");
            if (!string.IsNullOrEmpty(idToken)) request.Headers.Add("Authorization", $"Bearer {idToken}");
            if (!string.IsNullOrEmpty(appCheck)) request.Headers.Add("X-Firebase-AppCheck", appCheck);
            using var response = await Client.SendAsync(request);
            var text = await response.Content.ReadAsStringAsync();
            if (response.IsSuccessStatusCode) return new Fields(Json.Parse(text));
            var error = ErrorIn(text);
            throw new HttpError((int)response.StatusCode, error["message"] as string ?? url, error["details"]);
        }

        private static Fields ErrorIn(string text)
        {
            try
            {
                return new Fields(Json.Parse(text)).Child("error");
            }
            catch (FormatException)
            {
                return new Fields(null);
            }
        }
    }
}
