"""Model-written notes, each with a query that uses other forms of its words."""

INFLECTED = {
    "russian": ("Перед релизом обязательно делаем резервную копию базы.", "резервная копия"),
    "german": ("Die nächtlichen Sicherungen laufen jetzt auf dem zweiten Server.", "nächtliche Sicherung"),
    "spanish": ("Revisamos las migraciones automáticas antes de cada despliegue.", "migración automático"),
    "french": ("Nous vérifions les journaux principaux avant chaque livraison.", "journal principal"),
    "polish": ("Przed wydaniem zawsze robimy kopię zapasową bazy danych.", "kopia zapasowa"),
    "turkish": ("Sürümden önce veritabanının yedeklerini sunuculara kopyalıyoruz.", "yedek sunucu"),
    "greek": ("Πριν από κάθε έκδοση ελέγχουμε τους λογαριασμούς των πελατών.", "λογαριασμός πελάτης"),
    "italian": ("Controlliamo le fatture scadute ogni mattina.", "fattura scaduta"),
    "portuguese": ("As notificações atrasadas não chegam aos clientes.", "notificação atrasada"),
    "dutch": ("De betalingen worden elke nacht gecontroleerd.", "betaling"),
    "swedish": ("Vi granskar fakturorna innan de skickas till kunderna.", "faktura kund"),
    "finnish": ("Tiedostot ovat aina uudessa tietokannassa.", "tiedosto"),
    "czech": ("Před vydáním vždy kontrolujeme zálohy databáze.", "záloha"),
    "hungarian": ("A számlákat minden reggel ellenőrizni kell.", "számla"),
    "arabic": ("نراجع الملفات قبل كل إصدار في الصباح.", "ملف"),
    "hindi": ("हम हर रात किताबों की सूची बनाते हैं।", "किताब"),
}
