// The host provides these imports.
export default { external: [/^memcastle:/] };
