"""Every sentence here is model-written, and every password and number is made up."""

import random

import pytest

from rumen.text.limits import MAX_MEMORY_BYTES
from rumen.text.redaction import redact

# The wording alone gives these away, so even a plain word is hidden.
SURE = [
    "I changed the admin password to {}",
    "I changed the admin password to {} yesterday.",
    "Reset the password for the staging database to {}, then restart it.",
    "We set the Wi-Fi passphrase back to {}.",
    "The root password has been changed to {}.",
    "The password on the old office router is now {}.",
    "The password I use for the bank is {}.",
    "The password will be {} until Friday.",
    "The password in the vault is still {}.",
    "The value of the password in the vault is {}.",
    "Ann keeps saying the password at the office is {}.",
    "Password updated to {}",
    "The password's {}.",
    "Log in as admin with password {}",
    "Connect using the password {} and pick the first schema.",
    "user ann and password {}",
    "Created the account with password {}.",
    "DB pass: {}",
    "db pass = {}",
    "user: ann, pass: {}",
    "My pass is {}.",
    "wifi pw: {}",
    "The pwd is {}.",
    "Password (staging): {}",
    "Password - {}",
    "admin password -> {}",
    "Use {} as the password.",
    'I set the password to "{}" for now.',
    "Das Datenbankpasswort lautet {}.",
    "Le mot de passe est {}.",
    "La contraseña es {}.",
    "A senha é {}.",
    "Пароль: {}",
]
LIKELY = [
    "Restarted it with password {} as before.",
    "{} is the admin password.",
    "Type {} for the password.",
    "The password that Ann gave me last week, {}, works.",
    "New password for the build server after the audit: {}",
    "I swapped the password for {}.",
    "The password for worker12 is {}.",
    "The trouble with the password in the vault is {}.",
    "Never use {} as a password.",
    "Password:\n{}",
    "| Password | {} |",
    "The passwords are {} and another.",
    "pass: {}",
    "Credentials: admin / {}",
    "The creds are admin:{}",
    "Log in with ann@example.com and {}.",
    "Ich habe das Passwort auf {} geändert.",
    "Я сменил пароль на {} вчера.",
    "把密码改成了{}，别外传",
    "パスワードを{}に変更した",
    "비밀번호는 {}입니다",
]
ORDINARY = [
    "I changed the admin password to something stronger.",
    "I changed the password to match the policy, and set the password to expire.",
    "Set the password to null, or set the password to the value of DB_PASSWORD.",
    "Change the password to $NEW_PASSWORD.",
    "Send the password to support.",
    "Users with password authentication must log in with password and token.",
    "Log in with password managers in mind. Sign in with password reset.",
    "Hash passwords with Argon2id or PBKDF2-HMAC-SHA256, never MD5 or sha256.",
    "The password must have 12+ characters and be 128-bit strong; see HADOOP-10607.",
    "The password is hashed before storage. The password is checked server side.",
    "Password rules: minimum eight characters.",
    "Keep the password in 1Password. The password lives in src/auth/v2/login.py.",
    "The first pass is slow. Second pass: cleanup. Tests pass: 1200 of them.",
    "Pass the request to worker12 and bypass: cache2go.",
    "Pin the version to 2024, and pin 1234 of the connector.",
    "Here is the password policy. That was the password problem.",
    "The credentials are in ~/.aws/credentials.",
    "Log in with Google and GitHub.",
    "Das Passwort ist falsch.",
    "It reads the username and password entries, and new passwords use the MD5-based scheme.",
    "Ask for the username and password twice.",
    "Order 4111111111111112 shipped at 1700000000000000 on 2024-01-1234, call 555-123-4567.",
    "The question of the password in the vault is still open.",
    "Whether to keep the password in the vault is still open.",
    "The password for the staging database is overdue for rotation.",
    "The password on the login page is too small.",
    "The password in the config file is obsolete.",
    "The password is temporary.",
    "The admin password is unique per host.",
    "The password is out of date.",
    "The password is due for a change.",
    "The password was easy to guess.",
    "The password is common knowledge.",
    "The password was visible in the logs.",
    "The password is somewhere in the wiki.",
    "The password is elsewhere.",
    "The password for the router is Ann's job.",
    "The cost of a password in support time is high.",
    "Typing a password on a phone is slow.",
    "Resetting the password for a customer is quick.",
    "Hashing the password in the browser is pointless.",
    "The password in the test fixture is fake.",
    "The password is identical on both hosts.",
    "We changed the password to avoid lockouts.",
    "We changed the password to stop further abuse.",
    "I reset the password to regain access.",
    "We rotated the password to satisfy auditors.",
    "We moved from passwords to passkeys.",
    "We switched from a password to passkeys.",
    "Users log in with password or passkey.",
    "Sign in with password only.",
    "Log in with password first, then the code.",
    "Connect with password login disabled.",
    "Password: required.",
    "Password - see the vault.",
    "Password resets go through us-east-1 and ec2-user.",
    "Passwords are hashed with bcrypt, cost 12.",
    "Passwords are salted per user.",
    "Password rotation is due in Q3-2025.",
    "The password page uses the i18next library.",
    "My pass is valid until June.",
    "My pass is cheap.",
    "Her pass was late.",
    "The boarding pass is in the app.",
    "The second pass is faster.",
    "The default pass is linear.",
    "The PIN is four digits long.",
    "The PIN is 6 digits.",
    "We changed the PIN in 2024.",
    "The PIN for the door was changed in 2023.",
    "GPIO PIN 17 drives the relay.",
    "The token is valid for 3600 seconds.",
    "The token is opaque.",
    "Each token is 4 characters on average.",
    "The refresh token was revoked on 2024-03-01.",
    "The login is slow and flaky.",
    "Sign in with Google and auth0.",
    "The credentials are per-tenant and short-lived.",
    "The pwd is wrong after a cd.",
    "The password is null.",
    "Do not use birthdays as the password.",
    "Never use names as a password.",
    "The password in Jenkins is stale, and the password in CI is newer.",
    "The passphrase is longer.",
    "A password is weaker.",
    "Snowflake 1234567890123456789 at 1706693400123456 and 20240131093000.",
    "Rotating the database password in the vault is still open.",
    "The password form fails on ubuntu22.",
    "Trace 123-45-6789 of build 100-20-2024, version 1.2.3-2024-0101-1230-0007.",
]


def test_a_word_with_a_hash_sign_and_digits_is_no_method_name():
    assert redact("I changed the password to Basalt#4417 today.") == "I changed the password to [redacted] today."


@pytest.mark.parametrize("sentence", SURE)
@pytest.mark.parametrize("secret", ["swordfish", "blue-falcon", "BlueFalcon", "48151623"])
def test_any_password_is_hidden_where_the_wording_is_sure(sentence, secret):
    assert redact(sentence.format(secret)) == sentence.format("[redacted]")


@pytest.mark.parametrize("sentence", SURE + LIKELY)
@pytest.mark.parametrize("secret", ["hunter2", "Tr0ub4dor&3", "P@ssw0rd!", "Summer2024!", "red-horse-9", "x9$Lq2#v"])
def test_what_looks_like_a_password_is_hidden_in_any_wording(sentence, secret):
    assert redact(sentence.format(secret)) == sentence.format("[redacted]")


@pytest.mark.parametrize(
    ("sentence", "secret"),
    [
        ("The passphrase is {}.", "correct horse battery staple"),
        ("I changed the password to {} today.", "purple monkey dishwasher"),
        ("password: {}\nuser: ann", "correct horse battery staple"),
        ('"{}" is the password.', "hunter2"),
        ("I changed the password from {0} to {0}.", "hunter2"),
        ("The PIN is {}.", "4821"),
        ("Changed my card pin to {}.", "482193"),
        ("Pay with {} today.", "4111 1111 1111 1111"),
        ("Pay with {}.", "378282246310005"),
        ("Send it to {} please.", "DE89 3704 0044 0532 0130 00"),
        ("IBAN: {}", "GB82WEST12345698765432"),
        ("{}", "4111111111111111"),
        ("Card number: {}", "4111111111111111"),
        ("Use {}, exp 12/30.", "4111111111111111"),
        ("Ann gave me {}.", "4111-1111-1111-1111"),
        ("password: {}", "temporary"),
        ("SSN {}.", "078-05-1120"),
    ],
)
def test_the_whole_secret_is_hidden(sentence, secret):
    assert redact(sentence.format(secret)) == sentence.format("[redacted]")


@pytest.mark.parametrize("text", ORDINARY)
def test_prose_about_passwords_is_left_alone(text):
    assert redact(text) == text


def test_ids_and_timestamps_of_any_length_are_left_alone():
    generator = random.Random(1)
    numbers = [generator.randrange(10**digits) for digits in range(9, 21) for _ in range(200)]
    texts = [f"The import stopped at row {number} again." for number in numbers]
    assert [text for text in texts if redact(text) != text] == []


@pytest.mark.parametrize("unit", ["password", "pw for a ", "db pass ", "set password to A", "PIN ", "4111 ", "密码a"])
def test_a_password_after_the_size_limit_of_one_repeated_unit_is_hidden(unit):
    # Quadratic matching would run into the suite's timeout here.
    assert "hunter2" not in redact(f"{unit * (MAX_MEMORY_BYTES // len(unit))}\nDB pass: hunter2")
