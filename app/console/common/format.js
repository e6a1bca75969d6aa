// Figures as text. Money is a decimal string from the API to the screen, and is never parsed.

import { number } from "./language.js";

export const money = (amount) => amount.replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
export const isZero = (amount) => !/[1-9]/.test(amount);
export const isNegative = (amount) => amount.startsWith("-");

export function signedMoney(amount) {
  const digits = money(amount.replace("-", ""));
  return isZero(amount) ? digits : `${isNegative(amount) ? "−" : "+"}${digits}`;
}

/** An exact amount without its trailing zeros, but with at least the places of the `rounded` one. */
export function trimmed(amount, rounded) {
  const [whole, fraction = ""] = amount.split(".");
  const places = fraction.replace(/0+$/, "").padEnd(rounded.split(".")[1]?.length ?? 0, "0");
  return places ? `${whole}.${places}` : whole;
}

export function fileSize(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${number(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB"][power]}`;
}

export const qualifiedName = ({ namespace, name }) => [namespace, name].filter(Boolean).join("/");
