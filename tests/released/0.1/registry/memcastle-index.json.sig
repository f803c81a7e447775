{
  "format": 1,
  "serial": 1798190766,
  "signed_at": "2026-12-25T09:26:05Z",
  "signatures": [
    {
      "key": "8fa212bcf20c997d",
      "value": "AyGxQV5GxVg4jMD8eM3VAy7DaIW5aGjqu/4IvbecEAnaiBUvosNaHS0l6ZVferZLYj4Ibv1O4dN1DZWflZAjBA=="
    }
  ]
}
